# Your own class: framework._target_=my_framework.py:MyFramework
_target_: ???
