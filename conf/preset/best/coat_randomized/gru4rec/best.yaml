# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
defaults:
- /framework/ccf_c@_here_
- _self_
omega: 1
