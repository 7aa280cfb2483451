"""The chance that a target scores above a negative, with a tie as half."""

from typing import TYPE_CHECKING

import numpy as np

from ccfexp.evaluation.ranking import Rankings

if TYPE_CHECKING:
    from ccfexp.evaluation.split import SplitEvaluation

DIRECTIONS = {"auc": 1}


def measure(split: "SplitEvaluation", rankings: Rankings) -> dict[str, np.ndarray | float]:
    if rankings.candidates is None:
        return {}
    targets, negatives = rankings.candidates
    users = np.concatenate([targets.rows, negatives.rows])
    scores = np.concatenate([targets.values, negatives.values])
    liked = np.arange(len(scores)) < len(targets.values)
    found: dict[str, np.ndarray | float] = {}
    if len(aucs := group_aucs(users, scores, liked)):
        judged = split.users[negatives.lengths[targets.lengths > 0] > 0]
        found["auc"] = split.for_each_user(judged, aucs)
    if rankings.offsets is not None and len(negatives.values):
        (found["auc_pooled"],) = group_aucs(0 * users, scores + rankings.offsets[users], liked)
    return found


def group_aucs(groups: np.ndarray, scores: np.ndarray, liked: np.ndarray) -> np.ndarray:
    """The AUC of each group that has both kinds of row."""
    # Read as an integer, a float's bits keep its order, but for the sign. So one sort does it all.
    bits = np.abs(scores, dtype=np.float32).view(np.int32)
    keys = (groups.astype(np.int64) << 32) + np.where(scores < 0, -bits, bits)
    others, owners = np.sort(keys[~liked]), groups[liked]
    n_others = np.bincount(groups[~liked], minlength=groups.max() + 1)
    below = sum(np.searchsorted(others, keys[liked], side) for side in ("left", "right")) / 2
    wins = np.bincount(owners, below - (n_others.cumsum() - n_others)[owners], len(n_others))
    pairs = np.bincount(owners, minlength=len(n_others)) * n_others
    return wins[pairs > 0] / pairs[pairs > 0]
