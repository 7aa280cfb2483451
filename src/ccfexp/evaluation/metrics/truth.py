"""Quality against a simulator's known like probabilities."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from ccfexp.evaluation.ranking import Rankings

if TYPE_CHECKING:
    from ccfexp.evaluation.split import SplitEvaluation

DIRECTIONS = {"truth/": 1}


def measure(split: "SplitEvaluation", rankings: Rankings) -> dict[str, np.ndarray]:
    """The expected like rate of each user's list, and its nDCG against the best possible list."""
    truth = split.dataset.truth
    if truth is None or not split.final:
        return {}

    def chances(items: np.ndarray) -> np.ndarray:
        logits = np.einsum("uf,ukf->uk", truth.user_vectors[split.users], truth.item_vectors[items])
        return expit(logits.astype(float)) * (items >= 0)

    k = min(split.settings.list_length, split.dataset.sizes.n_items)
    discounts = 1 / np.log2(np.arange(k) + 2)
    gains = chances(rankings.unseen_lists[split.users, :k])
    best = chances(split.lists_by(truth.user_vectors, truth.item_vectors, k)) @ discounts
    # A user who has seen everything gets an empty list, which is then also the best one.
    ndcg = np.divide(gains @ discounts, best, out=np.ones(len(best)), where=best > 0)
    return {f"truth/like_rate@{k}": gains.mean(1), f"truth/ndcg@{k}": ndcg}
