name: cause
_target_: ccfexp.frameworks.cause.CausE
weight: 0.001
treatment_share: 0.14
