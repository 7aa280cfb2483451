objective:
  name: uplift
  _target_: ccfexp.gating.objectives.Uplift
