dataset:
  name: sim
  _target_: ccfexp.gating.sources.simulator.Simulator
  users: 100000
  randomized_share: 0.05
  signal: true
