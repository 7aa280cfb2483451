name: ease
_target_: ccfexp.models.ease.EASE
l2: 500.0
history: 1000
