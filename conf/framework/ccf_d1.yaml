defaults:
  - ccf_r1r
  - _self_

name: ccf_d1
rule: d1
