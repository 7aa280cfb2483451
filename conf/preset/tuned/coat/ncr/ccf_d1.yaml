# @package framework
# Chosen on coat's validation data by `make paper`.
epsilon: 0
omega: 0.03
