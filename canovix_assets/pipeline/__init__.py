"""One load from files to parts and a report, with no knowledge of the store."""
