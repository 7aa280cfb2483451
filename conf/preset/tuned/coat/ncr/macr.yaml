# @package framework
# Chosen on coat's validation data by `make paper`.
alpha: 0.1
beta: 0.1
