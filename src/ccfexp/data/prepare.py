"""From a source's tables to a prepared data set."""

import numpy as np
import pandas as pd
import torch

from ccfexp.data.candidates import sample_candidates
from ccfexp.data.cleaning import Rows, drop_rare, drop_repeats, ordered_rows
from ccfexp.data.dataset import Dataset, Holdout, Log, Sizes, Truth
from ccfexp.data.groups import group_users
from ccfexp.data.ids import ordered_ids
from ccfexp.data.ragged import Ragged
from ccfexp.data.sampling import PairSet, torch_stream
from ccfexp.data.source import Source, Tables
from ccfexp.data.splits import TEST, TRAIN, VALID, Assignment, split_observed
from ccfexp.errors import DataError
from ccfexp.seeds import numpy_stream

_PERIOD_NAMES = {VALID: "validation", TEST: "test"}


def prepare(tables: Tables, source: Source, data_seed: int) -> Dataset:
    notes = list(tables.notes)
    table = drop_rare(drop_repeats(tables.interactions, "rows", notes), source, notes)
    shown = tables.randomized
    user_ids = ordered_ids(table["user"])
    item_ids = ordered_ids(table["item"], *([] if shown is None else [shown["item"]]))
    sizes = Sizes(len(user_ids), len(item_ids))
    rows = ordered_rows(table, user_ids, item_ids, source.like_threshold, data_seed)
    _describe(table, rows, sizes, source, notes)

    holdouts = _Holdouts(rows, sizes, source, data_seed, notes)
    if shown is None:
        if source.randomized_valid_share:
            raise DataError("dataset.randomized_valid_share needs randomized rows; there are none.")
        assignment = split_observed(rows, (VALID, TEST), source, "time" in table, notes)
        valid, test = holdouts.observed(assignment, VALID), holdouts.observed(assignment, TEST)
    else:
        shown = drop_repeats(shown, "randomized rows", notes)
        random_rows = ordered_rows(shown, user_ids, item_ids, source.like_threshold, data_seed)
        if unknown := len(shown) - len(random_rows):
            notes.append(f"Dropped {unknown:,} randomized rows of users who are not in the log.")
        held_out = () if source.randomized_valid_share else (VALID,)
        assignment = split_observed(rows, held_out, source, "time" in table, notes)
        valid, test = holdouts.with_randomized(assignment, random_rows)

    cuts = source.cuts if tables.cuts is None else tables.cuts
    groups = group_users(tables.users, user_ids, source.attributes, cuts, notes)
    return Dataset(
        user_ids=user_ids,
        item_ids=item_ids,
        log=holdouts.log,
        train_end=holdouts.end_of(assignment.periods == TRAIN),
        valid=valid,
        test=test,
        groups={name: labels.codes for name, labels in groups.items()},
        truth=tables.truth
        and Truth(
            tables.truth.user_vectors[user_ids.astype(int)],
            tables.truth.item_vectors[item_ids.astype(int)],
        ),
        notes=notes,
    )


def _describe(
    table: pd.DataFrame, rows: Rows, sizes: Sizes, source: Source, notes: list[str]
) -> None:
    if not rows.liked.any():
        raise DataError(
            f"No rating reaches dataset.like_threshold={source.like_threshold:g}; they run from "
            f"{table['rating'].min():g} to {table['rating'].max():g}."
        )
    likes = (
        f"{rows.liked.sum():,} are likes (rating {source.like_threshold:g} or more)"
        if "rating" in table
        else "there are no ratings, so every row is a like"
    )
    notes.append(
        f"{len(rows):,} rows of {sizes.n_users:,} users and {sizes.n_items:,} items; {likes}."
    )
    if "time" not in table:
        notes.append("There are no times, so each user's rows are in a seeded random order.")


class _Holdouts:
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
        self.log = Log(offsets, rows.items, rows.liked, rows.propensities)

    def end_of(self, leading: np.ndarray) -> np.ndarray:
        """Per user, the log row after the observed rows that `leading` marks."""
        counts = np.bincount(self._rows.users[leading], minlength=self._sizes.n_users)
        return self.log.offsets[:-1] + counts

    def observed(self, assignment: Assignment, period: int) -> Holdout:
        rows = self._rows
        targets = self._by_user(rows, assignment.targets & (assignment.periods == period))
        if not len(targets.values):
            cause = (
                f"no user has enough likes beyond dataset.train_likes={self._source.train_likes}"
                if self._source.split == "last"
                else "its period holds no like by a user with a training like"
            )
            raise DataError(f"The {_PERIOD_NAMES[period]} split is empty: {cause}.")
        # Later likes stay eligible, or the test rows would shape validation.
        known = rows.take(rows.liked & (assignment.periods <= period))
        negatives = self._sampled(targets, [known], period)
        return Holdout(self.end_of(assignment.periods < period), targets, negatives)

    def with_randomized(self, assignment: Assignment, shown: Rows) -> tuple[Holdout, Holdout]:
        """Test on the randomized rows, and validate on a share of their users if asked to."""
        logged = pd.Index(shown.pair_keys()).isin(self._rows.pair_keys())
        self._append(shown.take(~logged))
        if self._source.randomized_protocol == "paper":
            self._notes.append(
                f"The paper's protocol leaks: {logged.sum():,} test rows are in the log too."
            )
        elif logged.any():
            self._notes.append(f"Dropped {logged.sum():,} randomized rows that are in the log too.")
            shown = shown.take(~logged)
        share = self._source.randomized_valid_share
        if not share:
            return self.observed(assignment, VALID), self._randomized(shown, TEST)
        self._notes.append(f"{share:.0%} of the users validate on their randomized rows.")
        order = numpy_stream(self._data_seed, "valid users").permutation(self._sizes.n_users)
        validates = (order < share * len(order))[shown.users]
        valid = self._randomized(shown.take(validates), VALID)
        return valid, self._randomized(shown.take(~validates), TEST)

    def _append(self, shown: Rows) -> None:
        """Put the randomized rows after each user's observed ones, where no split can see them."""
        rows = self._rows
        users = np.concatenate([rows.users, shown.users])
        order = Ragged.from_pairs(users, np.arange(len(users)), self._sizes.n_users)
        self.log = Log(
            order.offsets,
            np.concatenate([rows.items, shown.items])[order.values],
            np.concatenate([rows.liked, shown.liked])[order.values],
            None
            if rows.propensities is None
            else np.pad(rows.propensities, (0, len(shown)), constant_values=np.nan)[order.values],
        )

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
