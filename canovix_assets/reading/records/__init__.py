"""Files of records: JSON, JSON Lines, XML and DBF. Each is streamed into delimited text, and read as that."""
