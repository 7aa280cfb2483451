# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
eta: 1
