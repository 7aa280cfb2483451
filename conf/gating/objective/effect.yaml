objective:
  name: effect
  _target_: ccfexp.gating.objectives.Effect
  least: 0.0 # the extra outcome that pays for showing a user of average cost
  learner: auto # linear or trees; auto is chosen on validation
