"""The training rows as tensors, and batches of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ccfexp.data.dataset import Log, Sizes
from ccfexp.data.history import History, SharedHistory, Stretches, Timeline
from ccfexp.data.sampling import PairSet, TiltedSampler

# Added to the score of a negative that the user in fact likes. It is finite so that a row with
# no usable negative has a loss of 0 and not NaN.
EXCLUDED = -1e9
_TINY = 5000  # training likes


@dataclass(frozen=True)
class Batch:
    rows: Tensor  # [rows] positions among TrainingData's targets
    users: Tensor  # [rows]
    targets: Tensor  # [rows]
    history: History
    negatives: Tensor  # [1, n] when the batch shares them, else [rows, n]
    marks: Tensor  # `exclusions`, given only for the first rows if the others repeat them
    corrections: Tensor | None = None  # [n] log weights that undo an uneven draw of negatives
    data: "TrainingData | None" = field(default=None, repr=False)

    @property
    def liked(self) -> Tensor:
        """[rows]; all true unless the loss is pointwise."""
        liked = self._column("liked")
        return torch.ones_like(self.targets, dtype=torch.bool) if liked is None else liked

    @property
    def ratings(self) -> Tensor | None:
        return self._column("ratings")

    @property
    def propensities(self) -> Tensor | None:
        return self._column("propensities")

    def _column(self, name: str) -> Tensor | None:
        values = None if self.data is None else self.data.column(name)
        return None if values is None else values.index_select(0, self.rows)

    @cached_property
    def exclusions(self) -> Tensor:
        """[rows, n], 0 or EXCLUDED."""
        return self.for_all_rows(self.marks)

    @property
    def offsets(self) -> Tensor:
        """What a loss adds to the negatives' scores, for the rows that have `marks`."""
        return self.marks if self.corrections is None else self.marks + self.corrections

    def for_all_rows(self, values: Tensor) -> Tensor:
        stretches = self.history.stretches
        if stretches is None or len(values) == len(self.users):
            return values
        return values.index_select(0, stretches.owners)

    def take(self, rows: Tensor) -> "Batch":
        shared = len(self.negatives) == 1
        return Batch(
            self.rows[rows],
            self.users[rows],
            self.targets[rows],
            self.history.take(rows),
            self.negatives if shared else self.negatives[rows],
            self.exclusions.index_select(0, rows),
            self.corrections,
            self.data,
        )


@dataclass(frozen=True)
class Batching:
    size: int  # rows, on average
    negatives: int
    shared: bool  # whether a batch shares its negatives
    stretch: int = 1  # the most consecutive events whose likes go into a batch together
    cuts_histories: bool = True  # whether a row's history stops where its stretch's window does
    popularity: float = 0.0  # the power of its likes by which a shared negative is drawn


class TrainingData:
    """All that a model or framework may learn from. It never holds a held-out row.

    Its rows are the likes, or for a `pointwise` loss every event.
    """

    def __init__(
        self,
        log: Log,
        sizes: Sizes,
        history_length: int,
        device: torch.device | None = None,
        pointwise: bool = False,
    ) -> None:
        self.log = log
        self.sizes = sizes
        self.has_dislikes = pointwise and not log.liked.all()
        self._events = np.flatnonzero(log.liked | pointwise)
        self._ends = torch.as_tensor(self._events, device=device)
        self._timeline = Timeline(log, history_length, device)
        self.users = torch.as_tensor(log.users[self._events], device=device)
        self.targets = torch.as_tensor(log.items[self._events], device=device).long()
        self._columns: dict[str, Tensor] = {}
        liked = self.column("liked") if self.has_dislikes else slice(None)
        self.row_counts = torch.bincount(self.targets, minlength=sizes.n_items)
        self.like_counts = torch.bincount(self.targets[liked], minlength=sizes.n_items)
        self.likes = PairSet(self.users[liked], self.targets[liked], sizes)
        self._samplers: dict[Batching, TiltedSampler] = {}

    def __len__(self) -> int:
        return len(self.targets)

    def column(self, name: str) -> Tensor | None:
        """[rows] of one of the log's fields, such as `ratings`; None if the data lacks it."""
        if name not in self._columns and (values := getattr(self.log, name)) is not None:
            self._columns[name] = torch.as_tensor(values[self._events], device=self.users.device)
        return self._columns.get(name)

    @property
    def is_tiny(self) -> bool:
        """Then any way of training is quick, and the rows are too few for safe shortcuts."""
        return len(self) < _TINY

    def steps(self, batching: Batching) -> int:
        """The same in every epoch, and never more than it has stretches."""
        fewest = -(torch.bincount(self.users) // -batching.stretch)
        return min(-(-len(self) // batching.size), int(fewest.sum()))

    def batches(
        self, batching: Batching, generator: torch.Generator, strata: Tensor | None = None
    ) -> Iterator[Batch]:
        """One shuffled epoch. Rows with equal `strata` share their batches, as far as they can."""
        if batching.stretch == 1:
            for rows in _shuffled(len(self), strata, generator, lambda o: o.split(batching.size)):
                users = self.users[rows]
                history = self._timeline.before(users, self._ends[rows])
                yield self._batch(rows, users, history, batching, generator)
            return
        order, lasts = self._stretches(batching.stretch, strata, generator)
        earlier, steps = lasts.diff(prepend=lasts.new_full((1,), -1)) - 1, self.steps(batching)
        kinds = None if strata is None else strata[order[lasts]]
        for part in _shuffled(len(lasts), kinds, generator, lambda o: o.tensor_split(steps)):
            counts, numbers = earlier[part], torch.arange(len(part), device=part.device)
            owners = torch.repeat_interleave(counts)
            firsts = lasts[part] - counts.cumsum(0)
            others = torch.arange(len(owners), device=part.device) + firsts.index_select(0, owners)
            rows = order.index_select(0, torch.cat([lasts[part], others]))
            users = self.users.index_select(0, rows)
            history = self._shared(rows, users, torch.cat([numbers, owners]), len(part), batching)
            yield self._batch(rows, users, history, batching, generator)

    def _stretches(
        self, length: int, strata: Tensor | None, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """The rows in an order that keeps each stretch together, and where in it each one ends.

        A user with more events than fit is cut at new places each epoch, so that no target is
        always the one with the shortest history.
        """
        device = self.users.device
        events = torch.as_tensor(np.diff(self.log.offsets), device=device)
        shifts = torch.randint(length, events.shape, generator=generator, device=device)
        origins = self._timeline.starts - shifts * (events > length)
        labels = [self.users, (self._ends - origins.index_select(0, self.users)) // length]
        order = torch.arange(len(self), device=device)
        if strata is not None:
            order = strata.argsort(stable=True)
            labels = [label[order] for label in (*labels, strata)]
        changes = torch.stack([label[1:] != label[:-1] for label in labels]).any(0)
        return order, torch.cat([changes, changes.new_ones(1)]).nonzero()[:, 0]

    def _shared(
        self, rows: Tensor, users: Tensor, owners: Tensor, count: int, batching: Batching
    ) -> History:
        ends = self._ends.index_select(0, rows)
        windows = self._timeline.before(users[:count], ends[:count])
        stretches = Stretches(windows, owners, ends.index_select(0, owners) - ends)

        def cut() -> History:
            most = stretches.lengths if batching.cuts_histories else None
            return self._timeline.before(users, ends, most)

        return SharedHistory.of(stretches, cut)

    def _batch(
        self,
        rows: Tensor,
        users: Tensor,
        history: History,
        batching: Batching,
        generator: torch.Generator,
    ) -> Batch:
        draw = self._shared_negatives if batching.shared else self._own_negatives
        stretches = history.stretches if batching.shared else None
        negatives = draw(users[: len(stretches or users)], batching, generator)
        return Batch(rows, users, self.targets.index_select(0, rows), history, *negatives, self)

    def _shared_negatives(
        self, users: Tensor, batching: Batching, generator: torch.Generator
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        n_items, count, corrections = self.sizes.n_items, batching.negatives, None
        if count >= n_items:
            items = torch.arange(n_items, device=users.device)
        elif batching.popularity:
            if batching not in self._samplers:
                self._samplers[batching] = TiltedSampler(
                    (self.like_counts + 1.0) ** batching.popularity, count
                )
            items, corrections = self._samplers[batching].draw(generator)
        else:
            items = torch.randint(n_items, (count,), generator=generator, device=users.device)
        return items[None], self.likes.mark(users, items, EXCLUDED), corrections

    def _own_negatives(
        self, users: Tensor, batching: Batching, generator: torch.Generator
    ) -> tuple[Tensor, Tensor, None]:
        count = batching.negatives
        exclusions = (self.likes.n_absent(users) == 0)[:, None] * EXCLUDED
        return self.likes.draw_absent(users, count, generator), exclusions.expand(-1, count), None


def _shuffled(
    count: int,
    strata: Tensor | None,
    generator: torch.Generator,
    split: Callable[[Tensor], Sequence[Tensor]],
) -> Sequence[Tensor]:
    order = torch.randperm(count, generator=generator, device=generator.device)
    if strata is None:
        return split(order)
    parts = split(order[strata[order].argsort(stable=True)])
    turns = torch.randperm(len(parts), generator=generator, device=order.device)
    return [parts[turn] for turn in turns.tolist()]
