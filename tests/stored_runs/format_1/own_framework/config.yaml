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
  name: mf
  _target_: ccfexp.models.mf.MF
  width: 4
  history: 10
  dropout: 0.2
framework:
  name: Demotion
  _target_: /shop/demotion.py:Demotion
  strength: 0.5
loss:
  name: softmax
training:
  batch_size: 16
  steps_per_epoch: 50
  negatives: 256
  shared_negatives: true
  optimizer: adamw
  lr: 0.02
  weight_decay: 0.45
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
