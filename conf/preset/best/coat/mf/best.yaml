# @package framework
# Chosen on coat's validation data by `make paper`.
defaults:
- /framework/ips@_here_
- _self_
eta: 0.3
