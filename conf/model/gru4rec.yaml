# @package _global_
model:
  name: gru4rec
  _target_: ccfexp.models.gru4rec.GRU4Rec
  width: 64
  history: 20
  dropout: 0.2
  item_bias: true
  signs: false
training:
  largest_batch: 4096
  lr: 0.007
  weight_decay: 0.1
