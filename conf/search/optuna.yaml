# @package hydra.sweeper.search
trials: 20
seed: 0
space:
  all:
    - training.lr=tag(log,interval(0.003,0.03))
    - training.weight_decay=tag(log,interval(0.03,1))
  bce:
    - training.weight_decay=tag(log,interval(0.3,10))
  ease:
    - model.l2=tag(log,interval(10,5000))
  lightgcn:
    - training.lr=tag(log,interval(0.01,0.2))
    - training.weight_decay=tag(log,interval(0.001,0.3))
    - model.layers=choice(1,2,3)
  cause:
    - framework.weight=tag(log,interval(0.0001,1))
  ips:
    - framework.eta=interval(0.1,1)
    - framework.floor=choice(0.01,0.05,0.1,0.2)
  dcf:
    - framework.factors=choice(2,5,10,20,50)
    - framework.strength=tag(log,interval(1,10))
  dice:
    - framework.alpha=tag(log,interval(0.001,0.5))
    - framework.beta=tag(log,interval(0.001,0.1))
    - framework.margin=choice(10,40)
  dr:
    - framework.imputer=choice(constant,jl,mrdr)
    - framework.floor=choice(0.02,0.05,0.1,0.3)
  pda:
    - framework.gamma=interval(0.1,1)
    - framework.periods=choice(1,5,10)
  macr:
    - framework.alpha=tag(log,interval(0.01,1))
    - framework.bias_weight=interval(0.1,0.6)
  ccf_k1: &discrete
    - framework.omega=tag(log,interval(0.01,1))
    - framework.epsilon=tag(log,interval(0.01,1))
    - framework.k=choice(20,40,60,80,101)
  ccf_d1: *discrete
  ccf_r1r: *discrete
  ccf_r1n: *discrete
  ccf_c:
    - framework.omega=tag(log,interval(0.01,3))
    - framework.epsilon=tag(log,interval(0.001,0.1))
    - framework.radius=tag(log,interval(0.1,2))
  effect:
    - objective.learner=choice(linear,trees)
  naive:
    - &alpha utility.alpha=tag(log,interval(0.25,8))
  causal_logic:
    - *alpha
    - objective.bonus=tag(log,interval(0.25,8))
    - objective.member_share=choice(0.1,0.2,0.3,0.5)
  causal_logic_paper:
    - *alpha
    - objective.bonus=tag(log,interval(0.25,8))
  unit_selection:
    - *alpha
    - objective.bound=choice(midpoint,lower)
