# @package _global_
model:
  name: ncr
  _target_: ccfexp.models.ncr.NCR
  width: 64
  history: 5
  dropout: 0.2
  shuffle: false
  logic_weight: 0.001
  logic_sample: 8
training:
  negatives: 4
  shared_negatives: false
  lr: 0.01
  weight_decay: 0.1
  init_std: 0.1
