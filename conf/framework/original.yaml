name: original
_target_: ccfexp.frameworks.base.Framework
