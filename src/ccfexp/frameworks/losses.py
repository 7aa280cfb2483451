"""Ranking losses, one value for each row.

Both take the target's score [rows], the negatives' scores [rows, n], and [rows, n] exclusions
that are 0 for a usable negative and hugely negative for the rest.
"""

import torch
from torch import Tensor
from torch.nn import functional


def softmax(target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
    """The cross-entropy of the target against the negatives."""
    logits = torch.cat([target[:, None], negatives + exclusions], 1)
    first = torch.zeros(len(logits), dtype=torch.long, device=logits.device)
    return functional.cross_entropy(logits, first, reduction="none")


def bpr(target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
    """The mean of -log sigmoid(s_i - s_j) over the negatives j."""
    pairs = functional.softplus(negatives + exclusions - target[:, None])
    return pairs.sum(1) / (exclusions == 0).sum(1).clamp(min=1)


LOSSES = {"softmax": softmax, "bpr": bpr}
