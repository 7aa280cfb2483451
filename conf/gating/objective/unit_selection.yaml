objective:
  name: unit_selection
  _target_: ccfexp.gating.objectives.UnitSelection
  bound: midpoint
