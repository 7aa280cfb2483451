name: bpr
_target_: ccfexp.frameworks.losses.bpr.BPR
