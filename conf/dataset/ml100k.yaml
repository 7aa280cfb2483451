name: ml100k
_target_: ccfexp.data.sources.movielens.MovieLens100K
attributes: [gender, age]
cuts:
  age: [35]
