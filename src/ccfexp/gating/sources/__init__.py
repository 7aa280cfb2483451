"""One module for each gating `dataset=` choice."""
