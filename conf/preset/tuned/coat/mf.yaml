# @package _global_
# Chosen on coat's validation data by `make paper`.
training:
  steps_per_epoch: 14
  weight_decay: 3
