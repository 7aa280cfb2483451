name: macr
_target_: ccfexp.frameworks.macr.MACR
alpha: 0.1
beta: 0.001
c: null # chosen on validation
bias_weight: 0.3 # that of an item's bias in its gate
