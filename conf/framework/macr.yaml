name: macr
_target_: ccfexp.frameworks.macr.MACR
alpha: 0.001
beta: 0.001
c: null # chosen on validation
