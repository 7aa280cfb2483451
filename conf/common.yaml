seed: 0
data_seed: 0
runs_dir: runs
data_dir: null # $CCFEXP_DATA_DIR, else the user's cache folder
threads: null

trainer:
  accelerator: cpu
  devices: 1
  enable_progress_bar: true

# The runner names its own folders and keeps its own log, so Hydra writes nothing.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${runs_dir}/.sweeps
    subdir: .
  job:
    chdir: false
