"""One stable record per key across a dataset's snapshots, and what changed between them."""
