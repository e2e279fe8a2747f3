"""One running server: the API and pages, put together and served."""
