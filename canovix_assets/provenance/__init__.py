"""Where a served value came from. It is read from the archive on demand, so loads pay nothing for it."""
