"""A prepared data set: numbered, ordered and split."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ccfexp.data.ragged import Ragged, spans

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Sizes:
    n_users: int
    n_items: int

    @property
    def table_rows(self) -> int:
        return self.n_users + self.n_items


@dataclass(frozen=True)
class Rows:
    """Numbered interactions, sorted by user and then by time, before they are split."""

    users: np.ndarray
    items: np.ndarray
    liked: np.ndarray
    times: np.ndarray
    propensities: np.ndarray | None = None
    ratings: np.ndarray | None = None  # NaN where a row has none
    periods: np.ndarray | None = None  # where the user's own files give the split

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(**{k: v[rows] for k, v in vars(self).items() if v is not None})

    def pair_keys(self) -> np.ndarray:
        return (self.users.astype(np.int64) << 32) | self.items


@dataclass(frozen=True)
class Log:
    """Interactions, oldest first within a user; user u owns rows `offsets[u]:offsets[u + 1]`."""

    offsets: np.ndarray
    items: np.ndarray
    liked: np.ndarray
    propensities: np.ndarray | None = None
    hides: np.ndarray | None = None  # the rows whose item leaves later rankings; None is all
    ratings: np.ndarray | None = None  # NaN where a row has none
    times: np.ndarray | None = None  # since the first row, in the file's unit, to 7 digits
    randomized: np.ndarray | None = None  # the rows whose item was shown at random
    places: np.ndarray | None = None  # the order in time, if a split has moved rows to the end

    @property
    def users(self) -> np.ndarray:
        return Ragged(self.offsets, self.items).rows

    def until(self, ends: np.ndarray) -> "Log":
        """Each user's rows before `ends[user]`."""
        return self._spans(self.offsets[:-1], ends)

    def of_users(self, users: np.ndarray) -> "Log":
        """The rows of these users, in their order; -1 stands for a user with none."""
        return self._spans(*(self.offsets[users + step] * (users >= 0) for step in (0, 1)))

    def _spans(self, starts: np.ndarray, ends: np.ndarray) -> "Log":
        return self.take(spans(starts, ends)[1], np.concatenate([[0], np.cumsum(ends - starts)]))

    def in_time_order(self) -> "Log":
        if self.places is None:
            return self
        return self.take(np.lexsort((self.places, self.users)), self.offsets)

    def take(self, rows: np.ndarray, offsets: np.ndarray) -> "Log":
        columns = {k: v[rows] for k, v in vars(self).items() if k != "offsets" and v is not None}
        return Log(offsets, **columns)


@dataclass(frozen=True)
class Holdout:
    """The validation or the test split. Every field has one row per user of the data set."""

    history_end: np.ndarray  # the log row at which a user's known history stops
    targets: Ragged  # the likes to find; empty for users who are not evaluated
    negatives: Ragged  # what they are ranked against in the sampled metrics

    @property
    def users(self) -> np.ndarray:
        return np.flatnonzero(self.targets.lengths)


@dataclass(frozen=True)
class Truth:
    """A simulator's like probabilities: sigmoid(user vector . item vector)."""

    user_vectors: np.ndarray
    item_vectors: np.ndarray


@dataclass(frozen=True)
class Dataset:
    user_ids: "pd.Index"
    item_ids: "pd.Index"
    log: Log  # everything, held-out rows included
    train_end: np.ndarray  # per user, the log row at which training stops
    valid: Holdout
    test: Holdout
    groups: dict[str, np.ndarray]  # attribute -> each user's group, -1 where unknown
    truth: Truth | None
    notes: list[str]  # what was read, and what was dropped and why
    group_labels: dict[str, list[str]] = field(default_factory=dict)

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.user_ids), len(self.item_ids))

    def training_log(self) -> Log:
        return self.log.until(self.train_end)

    def counts(self) -> dict[str, int]:
        return {
            "train": int(self.training_log().liked.sum()),
            "valid_users": len(self.valid.users),
            "test_users": len(self.test.users),
            "users": len(self.user_ids),
            "items": len(self.item_ids),
        }
