name: pda
_target_: ccfexp.frameworks.pda.PDA
gamma: 0.75
periods: 10
restore: null # 0 is PD and 1 is PDA; null is chosen on validation
