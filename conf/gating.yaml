defaults:
  - common
  - _self_
  - gating/objective@_global_: causal_logic
  - gating/dataset@_global_: sim
  - logger: local
  - search: none
  - launcher: serial
  - override hydra/sweeper: resuming
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  sweeper:
    command: ccfexp.gating.command.COMMAND

trainer:
  max_epochs: 30

model:
  hidden: 32
  layers: 2

utility:
  alpha: 4.0 # the worth of a click
  price: 1.0 # what showing an average user costs, in the same unit

payoffs: # the paper's order: beta > gamma > 0 = delta > theta
  complier: 16.0
  always_taker: 8.0
  never_taker: -4.0
  defier: 0.0

estimates:
  folds: 3
  assume_ignorable: false

training:
  steps_per_epoch: 50
  lr: 0.005
  weight_decay: 0.1
  patience: 4

evaluation:
  budget: null # what the logging rule spent
  goal: effect
  resamples: 1000
