# @package _global_
model:
  name: gru4rec
  _target_: ccfexp.models.gru4rec.GRU4Rec
  width: 64
  history: 10
  dropout: 0.3
  item_bias: true
  signs: false
training:
  steps_per_epoch: 80
  lr: 0.015
  weight_decay: 0.18
  init_std: 0.1
