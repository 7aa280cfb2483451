# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
defaults:
- /framework/cause@_here_
- _self_
weight: 1
