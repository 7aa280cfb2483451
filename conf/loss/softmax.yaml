name: softmax
_target_: ccfexp.frameworks.losses.softmax.Softmax
popularity: 0.5 # shared negatives are drawn by their likes to this power; 0 is uniform
