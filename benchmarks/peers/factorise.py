"""Time Cornac's BPR or implicit's ALS on the exported split, each on all its threads."""

import json
import sys
import time

import numpy as np
from scipy import sparse

likes, valid = np.load("likes.npy"), np.load("valid.npz")
shape = tuple(valid["shape"])

if sys.argv[1] == "cornac":
    import cornac

    data = cornac.data.Dataset.from_uir([(user, item, 1.0) for user, item in likes.tolist()])
    # A seed would cost it its threads.
    model = cornac.models.BPR(k=64, max_iter=100, learning_rate=0.05, lambda_reg=0.01)
    started = time.perf_counter()
    model.fit(data)
    seconds = time.perf_counter() - started
    scores = np.full(shape, -np.inf)  # items that it never saw rank last
    own = model.u_factors @ model.i_factors.T + model.i_biases
    scores[np.ix_(list(data.uid_map), list(data.iid_map))] = own
else:
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # as its own documentation asks
    matrix = sparse.csr_matrix((np.ones(len(likes), np.float32), likes.T), shape)
    model = AlternatingLeastSquares(64, float(sys.argv[2]), float(sys.argv[3]))
    started = time.perf_counter()
    model.fit(matrix, show_progress=False)
    seconds = time.perf_counter() - started
    scores = model.user_factors @ model.item_factors.T

candidates = scores[valid["users"][:, None], valid["items"]]  # the target is first
ahead = (candidates[:, 1:] >= candidates[:, :1]).sum(1)
print(json.dumps({"seconds": seconds, "ndcg": np.mean((ahead < 10) / np.log2(ahead + 2))}))
