"""The recommendation experiment. `experiment.py` has one run from top to bottom."""
