# @package _global_
# Chosen on ml100k's validation data by `make paper`.
model:
  history: 50
training:
  weight_decay: 0.5
