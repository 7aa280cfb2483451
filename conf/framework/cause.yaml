name: cause
_target_: ccfexp.frameworks.cause.CausE
weight: 0.001
treatment_share: 0.14
mix: null # 0 ranks by the control tables and 1 by the treatment's; null is chosen on validation
