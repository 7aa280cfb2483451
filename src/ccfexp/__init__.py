"""An experiment runner for causal recommendation."""
