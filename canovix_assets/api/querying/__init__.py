"""Filtering, ordering, paging and grouping the rows of immutable Parquet parts."""
