# @package _global_
defaults:
  - override /hydra/launcher: ray

hydra:
  launcher:
    ray:
      init:
        address: null # a private cluster on this machine; or auto, or HOST:PORT
        include_dashboard: false
        logging_level: 40
      remote:
        num_cpus: 1
        num_gpus: 0
        max_retries: 2 # for a job whose worker or node dies; it resumes
