# Your own class: dataset._target_=my_data.py:MyData
_target_: ???
