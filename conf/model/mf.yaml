# @package _global_
model:
  name: mf
  _target_: ccfexp.models.mf.MF
  width: 64
  history: 10
  dropout: 0.1
training:
  steps_per_epoch: 8
  largest_batch: 16384
  lr: 0.01
  weight_decay: 0.2
