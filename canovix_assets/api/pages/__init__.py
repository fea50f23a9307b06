"""The catalogue: pages for people, rendered on the server."""
