"""Looking after a home: checking, rebuilding, pruning, removing and backing up."""
