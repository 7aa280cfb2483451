# @package _global_
# The defaults, with the presets in preset/tuned/ for the data sets that have them.
