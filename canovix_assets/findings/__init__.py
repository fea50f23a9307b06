"""Errors that load cleanly. Detection reports; it never changes data or fails a load."""
