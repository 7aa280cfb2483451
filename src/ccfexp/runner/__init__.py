"""Config validation, run identity, the run folder, loggers and the fit-and-test flow."""
