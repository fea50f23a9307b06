"""Workbooks and HTML tables. `sheets` starts a child process, and everything else here runs inside it."""
