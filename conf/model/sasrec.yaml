# @package _global_
model:
  name: sasrec
  _target_: ccfexp.models.sasrec.SASRec
  width: 64
  history: 50
  dropout: 0.4
  layers: 1
  heads: 2
  signs: false
  positions: bias
training:
  largest_batch: 4096
  lr: 0.007
  weight_decay: 0.3
