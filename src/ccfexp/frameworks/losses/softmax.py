"""The cross-entropy of the target against the negatives."""

import torch
from torch import Tensor
from torch.nn import functional

from ccfexp.frameworks.losses import Loss


class Softmax(Loss):
    def forward(self, target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
        logits = torch.cat([target[:, None], negatives + exclusions], 1)
        first = torch.zeros(len(logits), dtype=torch.long, device=logits.device)
        return functional.cross_entropy(logits, first, reduction="none")
