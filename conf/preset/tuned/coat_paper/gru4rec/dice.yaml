# @package framework
# Chosen on coat_paper's validation data by `make paper`.
alpha: 0.1
