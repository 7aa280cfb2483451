name: coat
_target_: ccfexp.data.sources.coat.Coat
randomized_valid_share: 0.0
attributes: [gender, age]
cuts:
  age: [30] # 35 falls inside one of Coat's age buckets
