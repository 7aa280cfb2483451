# Coat for tuning: some users validate on their randomized rows, and leave the test set.
defaults:
  - coat
  - _self_

randomized_valid_share: 0.3
