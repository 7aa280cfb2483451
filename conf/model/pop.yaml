name: pop
_target_: ccfexp.models.pop.Popularity
