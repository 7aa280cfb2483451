"""Deciding for each user whether to show a costly feature (Li, Chen, Qin and Qin 2020)."""
