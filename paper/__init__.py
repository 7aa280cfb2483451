"""The study behind docs/results.md: the CCF paper's experiments, tuned and with error bars."""
