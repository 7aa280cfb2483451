# Your own class: model._target_=my_model.py:MyModel
_target_: ???
