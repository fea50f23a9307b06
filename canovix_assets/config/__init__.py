"""The config model: the one source of schemas, docs and metadata."""
