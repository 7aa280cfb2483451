# @package framework
# Chosen on coat's validation data by `make paper`.
factors: 50
