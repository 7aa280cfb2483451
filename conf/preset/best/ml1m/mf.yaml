# @package _global_
# Chosen on ml100k's validation data by `make paper`.
training:
  weight_decay: 0.45
