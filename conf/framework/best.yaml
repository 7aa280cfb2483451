# What experiment=best fills in. A model that has no preset keeps the Original.
defaults:
  - original
