# @package _global_
# Each model's best framework and settings on validation data, from presets.csv.
defaults:
  - override /framework: best
