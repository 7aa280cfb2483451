objective:
  name: causal_logic
  _target_: ccfexp.gating.objectives.CausalLogic
  bonus: 2.0
  membership: bound
  member_share: 0.15
