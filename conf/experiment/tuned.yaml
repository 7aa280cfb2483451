# @package _global_
# The defaults, which were chosen on validation data.
