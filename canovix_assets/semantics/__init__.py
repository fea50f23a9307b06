"""What values mean: labels, units, places, identifiers and personal numbers."""
