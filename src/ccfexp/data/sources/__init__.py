"""One module for each `dataset=` choice.

They import pandas only to read, since checking settings or finding a finished run does without it.
"""
