"""One module for each `loss=` choice."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.data.batches import Batch, TrainingData


class Loss(nn.Module):
    """A ranking loss. Its keyword-only constructor arguments are its `loss.*` settings."""

    popularity = 0.0  # the power of its likes by which it wants a shared negative drawn
    pointwise = False  # whether dislikes are training rows too

    def __init__(self) -> None:
        super().__init__()

    def forward(self, target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
        """[rows] values, from the targets' scores [rows] and the negatives' [rows, n].

        `exclusions` [rows, n] is 0 for a usable negative, and hugely negative for the rest.
        """
        raise NotImplementedError

    def prepare(self, data: TrainingData) -> None:
        """Called once, before training."""

    def of_batch(self, score: Callable[[Tensor], Tensor], batch: Batch) -> Tensor:
        """[rows] values, given what scores items for the batch's rows."""
        targets, exclusions = batch.targets[:, None], batch.for_all_rows(batch.offsets)
        if len(batch.negatives) == len(targets):
            scores = score(torch.cat([targets, batch.negatives], 1))
            return self(scores[:, 0], scores[:, 1:], exclusions)
        return self(score(targets)[:, 0], score(batch.negatives), exclusions)

    def user_offsets(self) -> Tensor | None:
        """[users], if adding them makes scores comparable across users."""
        return None

    def pooled(self, negatives: Tensor, exclusions: Tensor) -> tuple[Tensor, Tensor]:
        """Fewer negatives that give any target the same loss, for targets that share them."""
        return negatives, exclusions


def mean_softplus(logits: Tensor, exclusions: Tensor) -> Tensor:
    """[rows] means over each row's usable negatives, whose `logits` include the exclusions."""
    return functional.softplus(logits).sum(1) / (exclusions == 0).sum(1).clamp(min=1)


class CalledLoss(Loss):
    """A user's function, or any other callable, with the arguments of `forward`."""

    def __init__(self, function: Callable[[Tensor, Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
        return self.function(target, negatives, exclusions)
