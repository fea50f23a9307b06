"""The sheets that are not one table."""
