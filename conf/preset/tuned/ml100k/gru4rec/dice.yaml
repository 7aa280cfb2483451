# @package framework
# Chosen on ml100k's validation data by `make paper`.
alpha: 0.01
