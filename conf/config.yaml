defaults:
  - common
  - _self_
  - dataset: sim
  - model: gru4rec
  - loss: softmax
  - framework: original
  - logger: local
  - experiment: tuned
  # The rows of presets.csv join the files in preset/ under these names.
  - optional preset: ${experiment}/${model}
  - optional preset@_global_: ${experiment}/${dataset}/${model}
  - optional preset/method@_global_: ${experiment}/${dataset}/${model}/${framework}
  - optional preset@training: ${loss}/${model}
  - search: none
  - launcher: serial
  - override hydra/sweeper: resuming
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  sweeper:
    command: ccfexp.recsys.command.COMMAND

trainer:
  max_epochs: 60

training:
  batch_size: null # fitted to the data
  steps_per_epoch: 50
  largest_batch: 1024
  stretch: null # consecutive events that share one pass; 1 gives each like its own window
  negatives: 256
  shared_negatives: true
  optimizer: adamw
  lr: 0.01
  weight_decay: 0.1
  sum_loss: false
  init_std: null
  average_weights: true
  monitor: null # full/ndcg@10 on your own data, and ndcg@10 on the built-in sets
  patience: 5
  min_gain: 0.01

evaluation:
  cutoffs: [1, 5, 10, 20]
  list_length: 10
  batch_size: null
  valid_users: null # the most that validate each epoch; null fits them to the data
  noise: 0.3 # the share of a history that the noisy metrics corrupt
  thorough_validation: false # true measures AUC, subsets and noise on validation data too
  paradox:
    k: 50
    curve: [10, 20, 50, 100, 150, 200]
    users_per_item: 100
    draws: 20
