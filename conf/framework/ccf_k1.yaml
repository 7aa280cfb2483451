defaults:
  - ccf_r1r
  - _self_

name: ccf_k1
rule: k1
