"""The HTTP interface: one thin router for each resource."""
