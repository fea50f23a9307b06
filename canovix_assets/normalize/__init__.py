"""The universal rules for names and cells. Pure: Arrow in, Arrow out, no I/O."""
