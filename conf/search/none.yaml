# @package _global_
# A sweep runs its grid as given.
