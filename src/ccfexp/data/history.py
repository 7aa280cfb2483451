"""Users' recent events as the models see them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor

from ccfexp.data.dataset import Log


@dataclass(frozen=True)
class Noise:
    """Event (row, column) has `vectors[choice[row, column]]` added to its item's embedding."""

    vectors: Tensor
    choice: Tensor


@dataclass(frozen=True)
class Stretches:
    """Rows that follow one another in a user's log, so that one pass can serve them all.

    A batch's first rows are the last targets of its stretches, in order, and `windows` are theirs.
    Row r's history is the window of stretch `owners[r]` without its newest `lags[r]` events.
    """

    windows: "History"
    owners: Tensor
    lags: Tensor

    def __len__(self) -> int:
        return len(self.windows.items)

    @property
    def lengths(self) -> Tensor:
        """[rows] events in each row's history."""
        return self.windows.lengths[self.owners] - self.lags


@dataclass(frozen=True)
class History:
    """[rows, length] tensors with the newest event last and the padding first.

    Padding holds item 0 and `liked=False`; only `present` tells it from a real event.
    """

    items: Tensor
    liked: Tensor
    present: Tensor
    noise: Noise | None = None
    stretches: ClassVar[Stretches | None] = None

    @cached_property
    def lengths(self) -> Tensor:
        return self.present.sum(1)

    def take(self, rows: Tensor) -> "History":
        noise = self.noise and Noise(self.noise.vectors, self.noise.choice[rows])
        return History(self.items[rows], self.liked[rows], self.present[rows], noise)

    def rearranged(self, columns: Tensor, present: Tensor) -> "History":
        """The events at `columns`, with padding wherever `present` is false."""
        return History(
            self.items.gather(1, columns) * present,
            self.liked.gather(1, columns) & present,
            present,
            self.noise and Noise(self.noise.vectors, self.noise.choice.gather(1, columns)),
        )


class SharedHistory(History):
    """Histories laid out as `stretches`. Each row's own window is cut only if it is asked for."""

    def __new__(cls, **fields: Any) -> Any:
        return History(**fields)  # what `dataclasses.replace` makes no longer fits the stretches

    @staticmethod
    def of(stretches: Stretches, cut: Callable[[], History]) -> History:
        history: History = object.__new__(SharedHistory)
        vars(history).update(stretches=stretches, _cut=cut)
        return history

    def __getattr__(self, name: str) -> Any:
        if name not in ("items", "liked", "present"):
            raise AttributeError(name)
        vars(self).update(vars(self._cut()))
        return vars(self)[name]


class Timeline:
    """Cuts histories out of a log on the device, so no rows x length table is ever stored."""

    def __init__(self, log: Log, length: int, device: torch.device | None = None) -> None:
        self.starts = torch.as_tensor(log.offsets[:-1], device=device)
        events = torch.as_tensor(log.items, device=device).long() * 2
        events += torch.as_tensor(log.liked, device=device)
        # Window w is a view of the `length` events before row w.
        self._windows = torch.cat([events.new_zeros(length), events]).unfold(0, length, 1)
        self._ages = torch.arange(length, 0, -1, device=device)

    def before(self, users: Tensor, ends: Tensor, most: Tensor | None = None) -> History:
        """Each user's latest events before log row `ends`, and no more than `most` of them."""
        known = ends - self.starts[users]
        present = self._ages <= (known if most is None else known.minimum(most))[:, None]
        events = self._windows[ends] * present
        return History(events >> 1, (events & 1).bool(), present)
