name: kuairand
_target_: ccfexp.data.sources.kuairand.KuaiRand
attributes: [user_active_degree, register_days_range]
