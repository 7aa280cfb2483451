# @package _global_
defaults:
  - override /loss: bce

framework:
  name: dr
  _target_: ccfexp.frameworks.dr.DoublyRobust
  imputer: constant # or jl, or mrdr
  prior: null # the mean label of randomized training rows, or else weighted by inverse propensity
  propensity: logistic
  floor: 0.05
  pairs: 64
