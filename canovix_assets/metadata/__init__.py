"""Standard descriptions of a dataset, made from its config and what is served."""
