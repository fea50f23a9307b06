"""Workbooks and HTML tables. Each format has a reader of stored cells, and `shown` turns those into a `Sheet`."""
