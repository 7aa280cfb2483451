# Your own function or class: loss._target_=my_loss.py:my_loss
_target_: ???
