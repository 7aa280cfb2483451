# @package framework
# Chosen on coat_randomized's validation data by `make paper`.
omega: 0.3
