# @package framework
# Chosen on coat_paper's validation data by `make paper`.
epsilon: 0
omega: 0.03
