"""An evaluation put into words, tables and a page."""
