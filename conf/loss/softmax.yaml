name: softmax
_target_: ccfexp.frameworks.losses.softmax.Softmax
