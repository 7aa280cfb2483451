objective:
  name: show_all
  _target_: ccfexp.gating.objectives.ShowAll
