# @package _global_
model:
  name: sasrec
  _target_: ccfexp.models.sasrec.SASRec
  width: 64
  history: 20
  dropout: 0.2
  layers: 1
  heads: 2
  signs: false
training:
  lr: 0.005
  weight_decay: 0.3
