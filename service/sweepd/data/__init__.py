"""Users' files, read into arrays and a manifest, stored, and divided for experiments."""
