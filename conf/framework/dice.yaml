name: dice
_target_: ccfexp.frameworks.dice.DICE
alpha: 0.1
beta: 0.01
margin: 40
decay: 0.9
negatives: 4
discrepancy: dcor
