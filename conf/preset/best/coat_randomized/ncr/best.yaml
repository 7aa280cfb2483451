# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
defaults:
- /framework/dcf@_here_
- _self_
factors: 20
