# @package framework
# Chosen on coat's validation data by `make paper`.
eta: 0.1
