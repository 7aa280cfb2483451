# @package _global_
# Tries the Slurm path without a cluster. Every job starts at once.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  launcher:
    cpus_per_task: 1
    timeout_min: 120
