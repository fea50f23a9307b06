"""From a dataset's source to its published releases. `ingest.py` is the route, and the other modules are its stages."""
