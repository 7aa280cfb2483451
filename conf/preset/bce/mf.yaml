weight_decay: 3.0 # a few ratings for each user overfit far sooner than likes against negatives
patience: 15
