"""The HTTP API, and the catalogue's pages over it."""
