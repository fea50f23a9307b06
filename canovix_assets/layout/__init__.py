"""Where the table stands in a grid: its header, body, notes, sections and totals."""
