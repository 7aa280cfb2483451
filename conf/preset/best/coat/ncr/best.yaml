# @package framework
# Chosen on coat's validation data by `make paper`.
defaults:
- /framework/macr@_here_
- _self_
alpha: 0.1
beta: 0.1
