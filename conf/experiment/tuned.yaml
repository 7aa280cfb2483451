# @package _global_
# The defaults, with the presets in presets.csv for the data sets that have them.
