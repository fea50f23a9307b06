"""A sheet as matrices: what each cell holds, and how each row stands out from its columns."""
