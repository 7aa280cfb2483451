"""Time Cornac's BPR on the exported split."""

import json
import time

import cornac
import numpy as np

likes, valid = np.load("likes.npy"), np.load("valid.npz")
data = cornac.data.Dataset.from_uir([(user, item, 1.0) for user, item in likes.tolist()])
model = cornac.models.BPR(
    k=64, max_iter=100, learning_rate=0.05, lambda_reg=0.01
)  # a seed would cost it its threads
started = time.perf_counter()
model.fit(data)
seconds = time.perf_counter() - started

gains = []
for user, items in zip(valid["users"], valid["items"], strict=True):
    scores = np.append(model.score(data.uid_map[user]), -np.inf)  # items it never saw rank last
    scores = scores[[data.iid_map.get(item, -1) for item in items]]
    ahead = (scores[1:] > scores[0]).sum()
    gains.append((ahead < 10) / np.log2(ahead + 2))
print(json.dumps({"seconds": seconds, "ndcg": np.mean(gains)}))
