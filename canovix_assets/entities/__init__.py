"""One register of organisations, which links the rows of every dataset in the home."""
