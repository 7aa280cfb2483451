# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
factors: 20
