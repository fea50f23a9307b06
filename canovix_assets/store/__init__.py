"""Everything that is kept: the raw archive, Parquet runs, the ledger that publishes them, and views over them."""
