defaults:
  - ccf_r1r
  - _self_

name: ccf_r1n
rule: r1n
