name: sim
_target_: ccfexp.data.sources.simulator.Simulator
users: 600
items: 400
visits: 60
random_items: 30
popularity_bias: 1.0
attributes: [gender, age]
cuts:
  age: [35]
