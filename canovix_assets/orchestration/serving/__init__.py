"""Running Dagster and the catalogue as one service, for `canovix up`."""
