name: file
_target_: ccfexp.data.sources.file.OwnFiles
path: ???
users_path: null
randomized_path: null
columns: # null recognises the usual names; false does without a rating or time
  user: null
  item: null
  rating: null
  time: null
like_threshold: 4
split: last
attributes: null # every column of the users table that forms 2 to 20 groups
