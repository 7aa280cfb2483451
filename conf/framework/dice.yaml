name: dice
_target_: ccfexp.frameworks.dice.DICE
alpha: 0.1
beta: 0.01
margin: 40
decay: 0.9
negatives: 4
discrepancy: dcor
clicks_against: margin # the main term's negatives: DICE's own, or the run's
conform: null # conformity's weight in ranking; its authors use 1, and null is chosen on validation
