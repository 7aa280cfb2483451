"""The Simpson's-paradox audit of any system's recommendation lists, or of observed ratings."""
