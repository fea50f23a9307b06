"""What HTTP may show of a dataset. Dropped and undeclared columns stop here."""
