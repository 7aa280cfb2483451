"""Everything that is measured on one held-out split."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse

from ccfexp.data.dataset import Dataset, Holdout
from ccfexp.data.noise import KINDS, corrupted
from ccfexp.evaluation.evaluator import Evaluator, Scorer
from ccfexp.evaluation.paradox import ParadoxCurve, exposure_matrix, paradox_curve, usable_length
from ccfexp.evaluation.ranking import Rankings, ranking_metrics
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.seeds import numpy_stream

_SCORES_PER_TRAINING_EVENT = 25  # about a tenth of what training on that event costs
_FEWEST_VALID_USERS = 2000  # fewer would choose epochs and settings by luck
_MOST_NOISY_USERS = 2000  # each kind of noise ranks the catalogue again


class SplitEvaluation:
    """`final` asks for the costly extras: every paradox draw, the curve over K, and the truth."""

    def __init__(
        self,
        dataset: Dataset,
        holdout: Holdout,
        settings: EvaluationSettings,
        history_length: int,
        data_seed: int,
        final: bool,
        device: torch.device | None = None,
        monitor: str = "",
    ) -> None:
        # Those whose targets are looked for, and those who get lists.
        self.users, self._listed = holdout.users, np.arange(dataset.sizes.n_users)
        if not final and len(self._listed) > (most := settings.valid_users or _affordable(dataset)):
            chosen = numpy_stream(data_seed, "validation sample").permutation(self.users)[:most]
            self.users = self._listed = np.sort(chosen)
        self.dataset = dataset
        self.holdout = holdout
        self.settings = settings
        self._data_seed = data_seed
        self.final = final
        self._device = device
        self._n_items = n_items = dataset.sizes.n_items
        self.thorough = final or settings.thorough_validation or monitor in settings.thorough_keys()
        self._new_evaluator = partial(
            Evaluator,
            dataset.log,
            holdout.history_end,
            n_items,
            history_length,
            settings.batch_size,
            device,
        )
        self._evaluator = self._new_evaluator()
        self.paradox_k = usable_length(settings.paradox.k, n_items)
        curve = [k for k in settings.paradox.curve if k < n_items and final]
        self._lengths = sorted({self.paradox_k, *curve}) if dataset.groups else []

    def rank(self, scorer: Scorer, offsets: np.ndarray | None = None) -> Rankings:
        """Adding each user's entry in `offsets` must make scores comparable across users."""
        depth = max(*self.settings.cutoffs, self.settings.list_length)
        rankings = self._evaluator.rank(
            scorer, self.holdout, self._listed, depth, max(self._lengths, default=0), self.thorough
        )
        if not self.thorough:
            return rankings
        noisy = {
            kind: evaluator.rank(scorer, self.holdout, self.noisy_users, self.settings.list_length)
            for kind, evaluator in self._noisy_evaluators.items()
        }
        offsets = None if offsets is None else offsets[self._listed]
        return replace(rankings, noisy=noisy, offsets=offsets)

    def compare(self, scorer: Scorer, metric: str = "ndcg@10") -> list[float]:
        """A ranking metric of each option of a scorer that gives [options, rows, n]."""
        if metric not in self.settings.ranking_keys():  # the others cost too much for each option
            metric = f"ndcg@{self.settings.list_length}"
        name, k = metric.removeprefix("full/"), int(metric.rpartition("@")[2])
        standings = self._evaluator.rank_options(
            scorer, self.holdout, self.users, k, name != metric
        )
        return [ranking_metrics(standing, [k])[name].mean() for standing in standings]

    def for_each_user(self, users: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The values of some of `self.users`, with NaN for the others."""
        spread = np.full(len(self.users), np.nan)
        spread[np.searchsorted(self.users, users)] = values
        return spread

    def lists_by(self, user_vectors: np.ndarray, item_vectors: np.ndarray, k: int) -> np.ndarray:
        """For each of `self.users`, the k unseen items with the highest dot products."""
        rows, columns = (
            torch.as_tensor(v, device=self._device) for v in (user_vectors, item_vectors)
        )
        chunks = self._evaluator.top_items(lambda u, *_: rows[u] @ columns.T, self.users, k, True)
        return np.concatenate([items for _, items, _ in chunks])

    def paradox(self, rankings: Rankings) -> ParadoxCurve:
        if not self._lengths:
            return ParadoxCurve()
        settings = self.settings.paradox
        curve = paradox_curve(
            rankings.open_lists[self._listed],
            {name: codes[self._listed] for name, codes in self.dataset.groups.items()},
            self._exposure,
            self._lengths,
            settings if self.final else replace(settings, draws=1),
            self._data_seed,
            self.paradox_k if self.final else None,
        )
        if self.paradox_k != settings.k:
            curve.note(
                f"K={settings.k} is not below the catalogue's {self._n_items} items, "
                f"so the paradox metrics use K={self.paradox_k}."
            )
        return curve

    @cached_property
    def like_counts(self) -> np.ndarray:
        log = self.dataset.training_log()
        return np.bincount(log.items[log.liked], minlength=self._n_items)

    @cached_property
    def noisy_users(self) -> np.ndarray:
        order = numpy_stream(self._data_seed, "noisy users").permutation(self.users)
        return np.sort(order[:_MOST_NOISY_USERS])

    @cached_property
    def _noisy_evaluators(self) -> dict[str, Evaluator]:
        """The log is corrupted, and not its windows, so every model meets the same noise."""
        ends = self.dataset.log.offsets[:-1].copy()
        ends[self.noisy_users] = self.holdout.history_end[self.noisy_users]
        log, share = self.dataset.log.until(ends), self.settings.noise
        rng = numpy_stream(self._data_seed, "noise", int(self.final))
        return {
            kind: self._new_evaluator(corrupted(log, kind, share, self.like_counts, rng))
            for kind in KINDS
        }

    @cached_property
    def _exposure(self) -> sparse.csr_array:
        known = self.dataset.log.until(self.holdout.history_end)
        met = exposure_matrix(known.users, known.items, len(known.offsets) - 1, self._n_items)
        return met[:, self._listed].sign()  # a pair may have several rows


def _affordable(dataset: Dataset) -> int:
    """How many users validation can rank the catalogue for, and stay linear in the data."""
    events = (dataset.train_end - dataset.log.offsets[:-1]).sum()
    return max(
        _FEWEST_VALID_USERS, int(events * _SCORES_PER_TRAINING_EVENT / dataset.sizes.n_items)
    )
