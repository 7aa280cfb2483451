name: ccf_c
_target_: ccfexp.frameworks.ccf.ContinuousCCF
omega: 0.3
epsilon: 0.01
radius: 0.5
n: 1
