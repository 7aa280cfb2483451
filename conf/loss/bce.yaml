name: bce
_target_: ccfexp.frameworks.losses.bce.BCE
graded: false # true fits the rating, scaled to [0, 1]
