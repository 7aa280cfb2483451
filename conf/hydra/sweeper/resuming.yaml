_target_: hydra_plugins.ccfexp_sweeper.sweeper.ResumingSweeper
command: ???
params: null
search: null
