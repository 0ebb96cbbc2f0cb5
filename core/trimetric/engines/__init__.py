"""The reader: one local engine per process, or a server, behind one small interface."""
