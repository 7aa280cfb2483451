"""The training rows as tensors, and batches of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ccfexp.data.dataset import Log, Sizes
from ccfexp.data.history import History, Timeline
from ccfexp.data.sampling import PairSet

# Added to the score of a negative that the user in fact likes. It is finite so that a row with
# no usable negative has a loss of 0 and not NaN.
EXCLUDED = -1e9


@dataclass(frozen=True)
class Batch:
    rows: Tensor  # [rows] positions among TrainingData's targets
    users: Tensor  # [rows]
    targets: Tensor  # [rows]
    history: History
    negatives: Tensor  # [1, n] when the batch shares them, else [rows, n]
    exclusions: Tensor  # [rows, n], 0 or EXCLUDED

    def take(self, rows: Tensor) -> "Batch":
        shared = len(self.negatives) == 1
        return Batch(
            self.rows[rows],
            self.users[rows],
            self.targets[rows],
            self.history.take(rows),
            self.negatives if shared else self.negatives[rows],
            self.exclusions.index_select(0, rows),
        )


class TrainingData:
    """All that a model or framework may learn from. It never holds a held-out row."""

    def __init__(
        self, log: Log, sizes: Sizes, history_length: int, device: torch.device | None = None
    ) -> None:
        self.log = log
        self.sizes = sizes
        self._ends = torch.as_tensor(log.liked.nonzero()[0], device=device)
        self._timeline = Timeline(log, history_length, device)
        self.users = torch.as_tensor(log.users[log.liked], device=device)
        self.targets = torch.as_tensor(log.items[log.liked], device=device).long()
        self.like_counts = torch.bincount(self.targets, minlength=sizes.n_items)
        self.likes = PairSet(self.users, self.targets, sizes)

    def __len__(self) -> int:
        return len(self.targets)

    def batches(
        self,
        size: int,
        negatives: int,
        shared: bool,
        generator: torch.Generator,
        strata: Tensor | None = None,
    ) -> Iterator[Batch]:
        """One shuffled epoch. Rows with equal `strata` share their batches, as far as they can."""
        order = torch.randperm(len(self), generator=generator, device=self.users.device)
        parts = order.split(size)
        if strata is not None:
            parts = order[strata[order].argsort(stable=True)].split(size)
            turns = torch.randperm(len(parts), generator=generator, device=order.device)
            parts = tuple(parts[turn] for turn in turns.tolist())
        for rows in parts:
            users = self.users[rows]
            draw = self._shared_negatives if shared else self._own_negatives
            history = self._timeline.before(users, self._ends[rows])
            yield Batch(
                rows, users, self.targets[rows], history, *draw(users, negatives, generator)
            )

    def _shared_negatives(
        self, users: Tensor, count: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        n_items = self.sizes.n_items
        if count >= n_items:
            items = torch.arange(n_items, device=users.device)
        else:
            items = torch.randint(n_items, (count,), generator=generator, device=users.device)
        return items[None], self.likes.mark(users, items, EXCLUDED)

    def _own_negatives(
        self, users: Tensor, count: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        exclusions = (self.likes.n_absent(users) == 0)[:, None] * EXCLUDED
        return self.likes.draw_absent(users, count, generator), exclusions.expand(-1, count)
