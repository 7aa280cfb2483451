# @package framework
# Chosen on coat's validation data by `make paper`.
defaults:
- /framework/ccf_k1@_here_
- _self_
omega: 0.3
