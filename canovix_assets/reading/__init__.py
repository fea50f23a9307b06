"""From bytes to grids of raw cells: containers, dialects and workbooks."""
