# @package _global_
# The settings in model/ and framework/ alone, with no preset for the data set.
