objective:
  name: naive
  _target_: ccfexp.gating.objectives.Naive
