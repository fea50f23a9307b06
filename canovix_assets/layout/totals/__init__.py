"""Which records add up others. `finding` puts the rest together."""
