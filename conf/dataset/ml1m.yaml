name: ml1m
_target_: ccfexp.data.sources.movielens.MovieLens1M
attributes: [gender, age]
cuts:
  age: [35]
