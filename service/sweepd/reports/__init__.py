"""Tables and figures that span experiments, made through the client."""
