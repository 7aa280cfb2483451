# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    cpus_per_task: 2
    mem_gb: 8
    timeout_min: 120
    max_num_timeout: 3 # a job that runs out of time or is pre-empted is queued again, and resumes
