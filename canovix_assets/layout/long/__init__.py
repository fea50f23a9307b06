"""A table too long to search in full is loaded block by block, and looked at as it passes."""
