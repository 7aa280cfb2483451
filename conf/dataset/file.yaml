name: file
_target_: ccfexp.data.sources.file.OwnFiles
path: ???
users_path: null
randomized_path: null
columns: # null recognises the usual names; false does without a rating, time or event
  user: null
  item: null
  rating: null
  time: null
  event: null
header: null # the column names of a file that has none, such as [user,item,rating]
like_threshold: 4
split: last
attributes: null # every column of the users table that forms 2 to 20 groups
