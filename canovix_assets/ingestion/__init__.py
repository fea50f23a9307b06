"""From a dataset's source to its published releases."""
