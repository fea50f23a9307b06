"""Writing tables as CSV, Parquet and XLSX, in flat memory. No text becomes a formula."""
