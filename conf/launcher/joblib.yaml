# @package _global_
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: -1 # one job on each core
    batch_size: "1"
