# @package framework
# Chosen on coat_paper's validation data by `make paper`.
weight: 0.03
