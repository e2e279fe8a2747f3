"""Bringing the files of earlier releases up to date. `migrations` does so for the database."""
