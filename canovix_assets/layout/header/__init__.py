"""Which rows name the columns, and the names that they give."""
