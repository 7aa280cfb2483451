# @package framework
# Chosen on ml100k's validation data by `make paper`.
omega: 0.1
