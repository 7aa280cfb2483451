# The authors' protocol. It leaks: some test rows are training rows too.
defaults:
  - coat
  - _self_

name: coat_paper
randomized_protocol: paper
