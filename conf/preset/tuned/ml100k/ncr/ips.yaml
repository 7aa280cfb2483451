# @package framework
# Chosen on ml100k's validation data by `make paper`.
eta: 0.1
