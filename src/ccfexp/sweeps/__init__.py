"""Sweeps and searches that survive being killed."""
