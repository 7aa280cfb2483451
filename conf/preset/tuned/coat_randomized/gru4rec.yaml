# @package _global_
# Chosen on coat_randomized's validation data by `make paper`.
training:
  steps_per_epoch: 14
  weight_decay: 0.1
