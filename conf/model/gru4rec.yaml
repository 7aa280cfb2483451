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
  lr: 0.02
  weight_decay: 0.2
  init_std: 0.1
