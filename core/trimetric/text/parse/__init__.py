"""Cuts a chunk into units, with one file for each kind of text."""
