"""The papers' figures, made through the API, each as one HTML page that needs no network."""
