lr: 0.003 # at its usual rate, a pointwise loss drives all its scores to one value
