# @package _global_
model:
  name: mf
  _target_: ccfexp.models.mf.MF
  width: 64
  history: 10
  dropout: 0.2
training:
  batch_size: 1024
  negatives: 128
  lr: 0.01
  weight_decay: 0.5
