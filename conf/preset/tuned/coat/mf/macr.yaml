# @package framework
# Chosen on coat's validation data by `make paper`.
alpha: 0.001
beta: 0.001
