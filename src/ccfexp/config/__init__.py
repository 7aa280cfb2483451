"""Composing and validating settings, and finding the classes that they name."""
