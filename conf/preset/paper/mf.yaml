# @package _global_
model:
  dropout: 0.0
