"""Quality against a simulator's known like probabilities."""

import numpy as np
from scipy.special import expit

from ccfexp.data.dataset import Truth


def truth_metrics(truth: Truth, lists: np.ndarray, ideal: np.ndarray) -> dict[str, np.ndarray]:
    """Per user, the expected like rate of a [users, k] list, and its nDCG against `ideal`."""

    def chances(items: np.ndarray) -> np.ndarray:
        logits = np.einsum("uf,ukf->uk", truth.user_vectors, truth.item_vectors[items])
        return expit(logits.astype(float)) * (items >= 0)

    k = lists.shape[1]
    discounts = 1 / np.log2(np.arange(k) + 2)
    gains, best = chances(lists), chances(ideal) @ discounts
    # A user who has seen everything gets an empty list, which is then also the best one.
    ndcg = np.divide(gains @ discounts, best, out=np.ones(len(best)), where=best > 0)
    return {f"truth/like_rate@{k}": gains.mean(1), f"truth/ndcg@{k}": ndcg}
