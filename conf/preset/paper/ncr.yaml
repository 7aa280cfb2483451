# @package _global_
# The loss is summed over 128 rows, so the authors' 0.1 and 1e-4 are divided by 128.
model:
  history: 5
  dropout: 0.0
  shuffle: true
  logic_weight: 7.8125e-4
  logic_sample: 8 # rows of each batch; null uses all, as the authors do, at three times the cost
  l2: 7.8125e-7
training:
  weight_decay: 1.0e-4
trainer:
  gradient_clip_val: 50
  gradient_clip_algorithm: value
