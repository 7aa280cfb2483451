# @package framework
# Chosen on coat_paper's validation data by `make paper`.
omega: 1
