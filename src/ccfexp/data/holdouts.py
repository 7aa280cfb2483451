"""The validation and test splits, with their candidates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from ccfexp.caveats import Caveat
from ccfexp.data.cleaning import hiding_rows
from ccfexp.data.dataset import Holdout, Log, Rows, Sizes
from ccfexp.data.ragged import Ragged
from ccfexp.data.sampling import PairSet, sample_candidates, torch_stream
from ccfexp.data.source import Source
from ccfexp.data.splits import TEST, TRAIN, VALID, Assignment, Request, splitter
from ccfexp.errors import DataError
from ccfexp.seeds import numpy_stream

_PERIOD_NAMES = {VALID: "validation", TEST: "test"}
_RANDOMIZED_VALID_SHARE = 0.3


class Holdouts:
    """Builds the two held-out splits, and the log that they point into."""

    def __init__(
        self, rows: Rows, sizes: Sizes, source: Source, data_seed: int, notes: list[str]
    ) -> None:
        self._rows = rows
        self._sizes = sizes
        self._source = source
        self._data_seed = data_seed
        self._notes = notes
        offsets = np.searchsorted(rows.users, np.arange(sizes.n_users + 1))
        hides = hiding_rows(rows, source, notes)
        self.log = Log(offsets, rows.items, rows.liked, rows.propensities, hides)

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
        return Holdout(self.end_of(assignment.periods < period), targets, negatives)

    def logged(self, has_times: bool) -> tuple[np.ndarray, Holdout, Holdout]:
        """Each user's end of training, and the two splits."""
        if self._source.randomized_valid_share:
            raise DataError("dataset.randomized_valid_share needs randomized rows; there are none.")
        parts = self._split((VALID, TEST), has_times)
        train_end = self.end_of(parts.periods == TRAIN)
        return train_end, self.observed(parts, VALID), self.observed(parts, TEST)

    def randomized(self, shown: Rows, has_times: bool) -> tuple[np.ndarray, Holdout, Holdout]:
        """The same, testing on the randomized rows and validating on a share of their users."""
        logged = pd.Index(shown.pair_keys()).isin(self._rows.pair_keys())
        self._append(shown.take(~logged))
        if self._source.randomized_protocol == "paper":
            self._notes.append(
                Caveat(
                    f"The paper's protocol leaks: {logged.sum():,} test rows are in the log too."
                )
            )
        elif logged.any():
            self._notes.append(f"Dropped {logged.sum():,} randomized rows that are in the log too.")
            shown = shown.take(~logged)
        if (validates := self._validating(shown)) is None:
            parts = self._split((VALID,), has_times)
            train_end, valid = self.end_of(parts.periods == TRAIN), self.observed(parts, VALID)
            return train_end, valid, self._randomized(shown, TEST)
        valid = self._randomized(shown.take(validates), VALID)
        return valid.history_end, valid, self._randomized(shown.take(~validates), TEST)

    def _split(self, held_out: tuple[int, ...], has_times: bool) -> Assignment:
        assign, names = splitter(self._source.split)
        request = Request(held_out, has_times, self._data_seed, self._notes)
        return assign(self._rows, request, **{name: getattr(self._source, name) for name in names})

    def _validating(self, shown: Rows) -> np.ndarray | None:
        """Which randomized rows validate. Logged ones reward the bias that a framework removes."""
        stated = self._source.randomized_valid_share
        share = _RANDOMIZED_VALID_SHARE if stated is None else stated
        if not share:
            return None
        order = numpy_stream(self._data_seed, "valid users").permutation(self._sizes.n_users)
        validates = (order < share * len(order))[shown.users]
        if stated is None and len(np.unique(validates[shown.liked])) < 2:
            self._notes.append(Caveat("Too few users have randomized likes, so the log validates."))
            return None
        if self._source.split != Source.split:
            raise DataError(
                f"dataset.split={self._source.split} has no effect while randomized rows validate. "
                "Set dataset.randomized_valid_share=0 to validate on the log."
            )
        self._notes.append(f"{share:.0%} of the users validate on their randomized rows.")
        return validates

    def _append(self, shown: Rows) -> None:
        """Put the randomized rows after each user's observed ones, where no split can see them."""
        log = self.log
        users = np.concatenate([self._rows.users, shown.users])
        order = Ragged.from_pairs(users, np.arange(len(users)), self._sizes.n_users)
        added = {
            "items": shown.items,
            "liked": shown.liked,
            "propensities": np.full(len(shown), np.nan, np.float32),
            "hides": shown.liked & (self._source.repeats == "first"),
        }
        columns = {
            name: np.concatenate([own, more])[order.values]
            for name, more in added.items()
            if (own := getattr(log, name)) is not None
        }
        self.log = replace(log, offsets=order.offsets, **columns)

    def _randomized(self, shown: Rows, period: int) -> Holdout:
        targets = self._by_user(shown, shown.liked)
        if not len(targets.values):
            raise DataError(f"The randomized {_PERIOD_NAMES[period]} rows hold no usable like.")
        if self._source.randomized_protocol == "paper" or shown.liked.all():
            known = [self._rows.take(self._rows.liked), shown.take(shown.liked)]
            negatives = self._sampled(targets, known, period)
        else:
            negatives = self._by_user(shown, ~shown.liked & (targets.lengths > 0)[shown.users])
        return Holdout(self.end_of(np.ones(len(self._rows), bool)), targets, negatives)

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
