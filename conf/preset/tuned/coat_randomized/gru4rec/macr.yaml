# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
alpha: 0.1
beta: 0.1
