# @package _global_
# Each model's best framework and settings on validation data, from preset/best/.
defaults:
  - override /framework: best
