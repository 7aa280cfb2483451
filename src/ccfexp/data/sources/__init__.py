"""One module for each `dataset=` choice."""
