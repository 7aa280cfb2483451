# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
defaults:
- /framework/ccf_r1r@_here_
- _self_
epsilon: 0
omega: 0.03
