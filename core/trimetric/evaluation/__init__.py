"""Measures compressors on the user's data."""
