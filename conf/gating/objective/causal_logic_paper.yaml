objective:
  name: causal_logic_paper
  _target_: ccfexp.gating.objectives.CausalLogic
  bonus: 0.5
  membership: paper
