"""The validation and test splits, with their candidates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from ccfexp.caveats import Caveat
from ccfexp.data.cleaning import hiding_rows
from ccfexp.data.dataset import Holdout, Log, Rows, Sizes
from ccfexp.data.ragged import Ragged
from ccfexp.data.randomized import randomized_periods
from ccfexp.data.sampling import PairSet, sample_candidates, torch_stream
from ccfexp.data.source import Source
from ccfexp.data.splits import TEST, TRAIN, VALID, Assignment, Request, for_trained_users, splitter
from ccfexp.errors import DataError

_PERIOD_NAMES = {VALID: "validation", TEST: "test"}


class Holdouts:
    """Builds the two held-out splits, and the log that they point into."""

    def __init__(
        self,
        rows: Rows,
        sizes: Sizes,
        source: Source,
        data_seed: int,
        notes: list[str],
        tuning: Holdout | None,
    ) -> None:
        self._tuning = tuning
        self._rows = rows
        self._sizes = sizes
        self._source = source
        self._data_seed = data_seed
        self._notes = notes
        offsets = np.searchsorted(rows.users, np.arange(sizes.n_users + 1))
        hides = hiding_rows(rows, source, notes)
        times = (rows.times - rows.times.min()).astype(np.float32) if np.ptp(rows.times) else None
        self.log = Log(
            offsets, rows.items, rows.liked, rows.propensities, hides, rows.ratings, times
        )

    def end_of(self, leading: np.ndarray) -> np.ndarray:
        """Per user, the log row after the observed rows that `leading` marks."""
        counts = np.bincount(self._rows.users[leading], minlength=self._sizes.n_users)
        return self.log.offsets[:-1] + counts

    def observed(self, assignment: Assignment, period: int) -> Holdout:
        rows = self._rows
        chosen = np.flatnonzero(assignment.targets & (assignment.periods == period))
        # An item that is liked twice within the period is one target.
        targets = self._by_user(rows, chosen[~pd.Index(rows.pair_keys()[chosen]).duplicated()])
        if not len(targets.values):
            raise DataError(f"The {_PERIOD_NAMES[period]} split is empty: {assignment.why_empty}.")
        # Later likes stay eligible, or the test rows would shape validation.
        known = rows.take(rows.liked & (assignment.periods <= period))
        negatives = self._sampled(targets, [known], period)
        first_unknown = VALID if assignment.scattered else period
        return Holdout(self.end_of(assignment.periods < first_unknown), targets, negatives)

    def logged(self, has_times: bool) -> tuple[np.ndarray, Holdout, Holdout]:
        """Each user's end of training, and the two splits."""
        for name in ("randomized_valid_share", "randomized_train_share"):
            if getattr(self._source, name):
                raise DataError(f"dataset.{name} needs randomized rows; there are none.")
        parts = self._split((VALID, TEST), has_times)
        train_end = self.end_of(parts.periods == TRAIN)
        return train_end, self.observed(parts, VALID), self.observed(parts, TEST)

    def randomized(self, shown: Rows, has_times: bool) -> tuple[np.ndarray, Holdout, Holdout]:
        """The same, testing on randomized rows, of which others may validate and train."""
        source = self._source
        logged = pd.Index(shown.pair_keys()).isin(self._rows.pair_keys())
        if source.randomized_protocol != "shown":
            whose = "The paper's" if source.randomized_protocol == "paper" else "AutoDebias's"
            text = f"{whose} protocol leaks: {logged.sum():,} test rows are in the log too."
            self._notes.append(Caveat(text))
        elif logged.any():
            self._notes.append(f"Dropped {logged.sum():,} randomized rows that are in the log too.")
            shown, logged = shown.take(~logged), logged[~logged]
        n_users = self._sizes.n_users
        periods = randomized_periods(shown, n_users, source, self._data_seed, self._notes)
        trains = (periods == TRAIN) & ~logged
        known = np.diff(self.log.offsets) + np.bincount(shown.users[trains], minlength=n_users)
        parts = None if (periods == VALID).any() else self._split((VALID,), has_times)
        self._append(shown.take(np.flatnonzero(~logged)[periods[~logged].argsort(stable=True)]))
        known_end = self.log.offsets[:-1] + known
        if parts:
            train_end, valid = self.end_of(parts.periods == TRAIN), self.observed(parts, VALID)
        else:
            train_end = known_end
            valid = self._randomized(shown.take(periods == VALID), VALID, known_end)
        return train_end, valid, self._randomized(shown.take(periods == TEST), TEST, known_end)

    def _split(self, held_out: tuple[int, ...], has_times: bool) -> Assignment:
        """Also moves each user's held-out rows behind the others, if they are not there."""
        rows = self._rows
        if rows.periods is not None:
            parts = for_trained_users(rows, rows.periods, self._notes)
        else:
            assign, names = splitter(self._source.split)
            tuned = None
            if self._tuning:
                tuned = pd.Index(rows.pair_keys()).isin(_keys(self._tuning.targets))
            request = Request(held_out, has_times, self._data_seed, self._notes, tuned)
            given = {name: getattr(self._source, name) for name in names}
            parts = assign(rows, request, **{k: v for k, v in given.items() if v is not None})
        if not parts.scattered:
            return parts
        order = np.lexsort((parts.periods, rows.users))
        self._rows = rows.take(order)
        self.log = replace(self.log.take(order, self.log.offsets), places=order)
        return replace(parts, periods=parts.periods[order], targets=parts.targets[order])

    def _append(self, shown: Rows) -> None:
        """Put the randomized rows after each user's observed ones, where no split can see them."""
        log = replace(self.log, randomized=np.zeros(len(self._rows), bool))
        users = np.concatenate([self._rows.users, shown.users])
        order = Ragged.from_pairs(users, np.arange(len(users)), self._sizes.n_users)
        added = {
            "items": shown.items,
            "liked": shown.liked,
            "propensities": np.bincount(shown.users)[shown.users] / self._sizes.n_items,
            "hides": shown.liked & (self._source.repeats == "first"),
            "ratings": np.nan if shown.ratings is None else shown.ratings,
            "times": 0 if log.times is None else log.times.max(),
            "randomized": True,
            "places": len(self._rows),
        }
        columns = {
            name: np.concatenate([own, np.full(len(shown), more, own.dtype)])[order.values]
            for name, more in added.items()
            if (own := getattr(log, name)) is not None
        }
        self.log = Log(order.offsets, **columns)

    def _randomized(self, shown: Rows, period: int, known_end: np.ndarray) -> Holdout:
        targets = self._by_user(shown, shown.liked)
        if not len(targets.values):
            raise DataError(f"The randomized {_PERIOD_NAMES[period]} rows hold no usable like.")
        if self._source.randomized_protocol == "paper" or shown.liked.all():
            known = [self._rows.take(self._rows.liked), shown.take(shown.liked)]
            return Holdout(known_end, targets, self._sampled(targets, known, period))
        return Holdout(known_end, targets, self._by_user(shown, ~shown.liked))

    def _sampled(self, targets: Ragged, likes: list[Rows], period: int) -> Ragged:
        liked = PairSet(
            torch.as_tensor(np.concatenate([part.users for part in likes])),
            torch.as_tensor(np.concatenate([part.items for part in likes])),
            self._sizes,
        )
        users, count = np.flatnonzero(targets.lengths), self._source.candidates
        generator = torch_stream(self._data_seed, "candidates", period)
        negatives = sample_candidates(users, liked, count, generator)
        if short := int((negatives.lengths[users] < count).sum()):
            self._notes.append(
                f"{short:,} {_PERIOD_NAMES[period]} users have fewer than {count} items that they "
                "never liked, and are ranked against all of those."
            )
        return negatives

    def _by_user(self, rows: Rows, chosen: np.ndarray) -> Ragged:
        return Ragged.from_pairs(rows.users[chosen], rows.items[chosen], self._sizes.n_users)


def _keys(pairs: Ragged) -> np.ndarray:
    return (pairs.rows.astype(np.int64) << 32) | pairs.values


def without_rows_of(
    tuning: Holdout, test: Holdout, negatives_too: bool, notes: list[str]
) -> Holdout:
    """Another split's validation rows may be among this one's test rows, and must not count."""

    def without(own: Ragged, used: Ragged) -> Ragged:
        stays = ~pd.Index(_keys(own)).isin(_keys(used))
        return Ragged.from_pairs(own.rows[stays], own.values[stays], len(own.lengths))

    targets = without(test.targets, tuning.targets)
    if not len(targets.values):
        raise DataError("Every test like has chosen the settings under dataset.tuning_seed.")
    if dropped := len(test.targets.values) - len(targets.values):
        notes.append(f"{dropped:,} test likes are not targets, since they chose the settings.")
    negatives = without(test.negatives, tuning.negatives) if negatives_too else test.negatives
    return replace(test, targets=targets, negatives=negatives)
