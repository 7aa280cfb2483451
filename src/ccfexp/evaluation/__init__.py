"""Ranking and paradox metrics as pure functions, and thin Lightning callbacks over them."""
