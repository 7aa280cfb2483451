# @package _global_
# What dataset.split=intervened takes in place of tuned: its own rows of presets.csv.
