# @package _global_
# The authors' training settings. Those of one model are in preset/paper/.
defaults:
  - override /loss: bpr

trainer:
  max_epochs: 100
training:
  batch_size: 128
  stretch: 1
  negatives: 1
  shared_negatives: false
  optimizer: adam
  lr: 0.001
  weight_decay: 1.0e-5
  sum_loss: true
  init_std: 0.01
  average_weights: false
  patience: null
