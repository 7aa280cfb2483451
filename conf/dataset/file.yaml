name: file
_target_: ccfexp.data.sources.file.OwnFiles
path: ???
users_path: null
randomized_path: null
valid_path: null # with test_path, a split of your own
test_path: null
columns: # null recognises the usual names; false does without any but the first two
  user: null
  item: null
  rating: null
  time: null
  event: null
  propensity: null
header: null # the column names of a file that has none, such as [user,item,rating]
likes: null # the event types that are likes, such as [purchase,cart]
like_threshold: null # 4 for ratings within 0 to 5; the higher value of a yes-or-no column
repeats: first # keep makes a user's later likes of an item targets too
split: last
attributes: null # every column of the users table that forms 2 to 20 groups
