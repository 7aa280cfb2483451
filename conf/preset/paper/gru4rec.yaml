# @package _global_
model:
  history: 10
  dropout: 0.0
  item_bias: false
  signs: false
