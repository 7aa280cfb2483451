dataset:
  name: hillstrom
  _target_: ccfexp.gating.sources.hillstrom.Hillstrom
  email: womens # or mens
  outcome: visit # or spend

# The aim is extra visits, so only a changed outcome pays, and a visit itself counts for little.
payoffs:
  complier: 1.0
  always_taker: 0.0
  never_taker: 0.0
  defier: -1.0
utility:
  alpha: 0.06
  price: 0.05

model:
  layers: 0 # with so weak a signal, a linear model does best on validation data

estimates:
  assume_ignorable: true # the thinning looks at nothing but the features

evaluation:
  budget: 0.3
  goal: uplift@30
