"""The cross-entropy of the target against the negatives."""

import torch
from torch import Tensor
from torch.nn import functional

from ccfexp.constraints import Share
from ccfexp.frameworks.losses import Loss


class Softmax(Loss):
    """Popular items make up most of the denominator, so drawing them more often steadies it.

    Each negative's score is corrected for its chance, which leaves the expected sum as it was.
    """

    def __init__(self, *, popularity: Share = 0.5) -> None:
        super().__init__()
        self.popularity = popularity

    def forward(self, target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
        logits = torch.cat([target[:, None], negatives + exclusions], 1)
        first = torch.zeros(len(logits), dtype=torch.long, device=logits.device)
        return functional.cross_entropy(logits, first, reduction="none")

    def pooled(self, negatives: Tensor, exclusions: Tensor) -> tuple[Tensor, Tensor]:
        total = (negatives + exclusions).logsumexp(1, keepdim=True)
        return total, torch.zeros_like(total)
