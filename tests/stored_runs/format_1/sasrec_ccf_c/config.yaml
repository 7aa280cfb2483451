seed: 0
data_seed: 0
runs_dir: runs
data_dir: null
threads: null
logger:
  name: local
  project: ccfexp
  entity: null
  group: null
  mode: null
trainer:
  accelerator: cpu
  devices: 1
  enable_progress_bar: false
  max_epochs: 3
dataset:
  name: sim
  _target_: ccfexp.data.sources.simulator.Simulator
  like_threshold: 4.0
  min_user_rows: 1
  min_item_rows: 1
  split: last
  train_likes: 2
  valid_share: 0.1
  test_share: 0.1
  randomized_valid_share: 0.0
  randomized_protocol: shown
  candidates: 10
  attributes:
  - gender
  - age
  cuts:
    age:
    - 35.0
  users: 20
  items: 30
  visits: 16
  random_items: 8
  popularity_bias: 1.0
  group_bias: 0.5
  history_bias: 2.0
  drift: 0.1
model:
  name: sasrec
  _target_: ccfexp.models.sasrec.SASRec
  width: 4
  history: 6
  dropout: 0.4
  layers: 2
  heads: 2
  signs: true
framework:
  name: ccf_c
  _target_: ccfexp.frameworks.ccf.ContinuousCCF
  omega: 0.1
  epsilon: 0.005
  radius: 1.0
  'n': 1
loss:
  name: softmax
training:
  batch_size: 16
  steps_per_epoch: 100
  negatives: 256
  shared_negatives: true
  optimizer: adamw
  lr: 0.005
  weight_decay: 0.5
  sum_loss: false
  init_std: null
  average_weights: true
  monitor: ndcg@10
  patience: 5
  min_gain: 0.01
evaluation:
  cutoffs:
  - 1
  - 10
  list_length: 10
  batch_size: null
  paradox:
    k: 5
    curve: []
    users_per_item: 100
    draws: 2
