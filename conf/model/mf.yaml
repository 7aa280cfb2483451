# @package _global_
model:
  name: mf
  _target_: ccfexp.models.mf.MF
  width: 64
  history: 10
  dropout: 0.2
training:
  lr: 0.02
  weight_decay: 0.45
