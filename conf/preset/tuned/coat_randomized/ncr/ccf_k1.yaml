# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
epsilon: 0
omega: 0.1
