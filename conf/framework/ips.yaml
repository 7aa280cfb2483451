name: ips
_target_: ccfexp.frameworks.ips.IPS
eta: 0.5
floor: 0.1
propensity: counts # or logistic, or supplied
normalise: false # true divides by the batch's weights
