"""The compressor as an HTTP service."""
