# @package _global_
model:
  name: lightgcn
  _target_: ccfexp.models.lightgcn.LightGCN
  width: 64
  layers: 3
  history: 10
training:
  steps_per_epoch: 8 # each step smooths the whole graph, so their number must not grow with it
  largest_batch: 1000000
  lr: 0.05
  weight_decay: 0.01
