"""The web pages: Jinja2 templates, whose scripts make every change through the API."""
