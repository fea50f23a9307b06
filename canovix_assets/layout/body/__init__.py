"""The rows below the header: records, notes and section labels."""
