name: dcf
_target_: ccfexp.frameworks.dcf.DCF
factors: 20
strength: 5.0
