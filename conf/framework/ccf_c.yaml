name: ccf_c
_target_: ccfexp.frameworks.ccf.ContinuousCCF
omega: 0.1
epsilon: 0.005
radius: 1.0
n: 1
