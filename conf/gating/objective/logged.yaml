objective:
  name: logged
  _target_: ccfexp.gating.objectives.LoggedRule
