# @package framework
# Chosen on ml100k's validation data by `make paper`.
defaults:
- /framework/ccf_r1r@_here_
- _self_
omega: 0.1
