dataset:
  name: file
  _target_: ccfexp.gating.sources.file.OwnLog
  path: ???
  features: null # every column without a role
