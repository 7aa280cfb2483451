# @package framework
# Chosen on coat's validation data by `make paper`.
omega: 0.03
