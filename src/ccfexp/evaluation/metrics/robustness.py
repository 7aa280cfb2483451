"""What is left of accuracy, and of the lists, when histories are corrupted."""

from typing import TYPE_CHECKING

import numpy as np

from ccfexp.evaluation.ranking import Rankings, ranking_metrics

if TYPE_CHECKING:
    from ccfexp.evaluation.split import SplitEvaluation

DIRECTIONS = {"noisy": 1, "stability": 1}


def measure(split: "SplitEvaluation", rankings: Rankings) -> dict[str, np.ndarray]:
    found, k = {}, split.settings.list_length
    for kind, noisy in rankings.noisy.items():
        suffix = "" if kind == "random" else f"_{kind}"
        found[f"noisy{suffix}/ndcg@{k}"] = ranking_metrics(noisy.sampled, [k])[f"ndcg@{k}"]
        lists = (each.unseen_lists[split.noisy_users, :k] for each in (rankings, noisy))
        found[f"stability{suffix}@{k}"] = kept_share(*lists)
    return {key: split.for_each_user(split.noisy_users, values) for key, values in found.items()}


def kept_share(clean: np.ndarray, noisy: np.ndarray) -> np.ndarray:
    """How much of each clean list is in the noisy one. Both have the same padding of -1."""
    both = np.sort(np.hstack([clean, noisy]), 1)
    kept = ((both[:, 1:] == both[:, :-1]) & (both[:, 1:] >= 0)).sum(1)
    listed = (clean >= 0).sum(1)
    return np.divide(kept, listed, out=np.ones(len(kept)), where=listed > 0)
