# @package _global_
model:
  name: sasrec
  _target_: ccfexp.models.sasrec.SASRec
  width: 64
  history: 20
  dropout: 0.4
  layers: 1
  heads: 4
  signs: false
training:
  steps_per_epoch: 100
  lr: 0.005
  weight_decay: 0.5
