name: macr
_target_: ccfexp.frameworks.macr.MACR
alpha: 1.0
beta: 0.001
c: null # chosen on validation
