"""Everything that is measured on one held-out split."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ccfexp.data.dataset import Dataset, Holdout
from ccfexp.data.history import History
from ccfexp.evaluation import catalogue
from ccfexp.evaluation.evaluator import Evaluator, Rankings, Scorer
from ccfexp.evaluation.paradox import ParadoxCurve, exposure_matrix, paradox_curve, usable_length
from ccfexp.evaluation.ranking import ranking_metrics
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.evaluation.truth import truth_metrics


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
    ) -> None:
        self.users = holdout.users
        self._dataset = dataset
        self._holdout = holdout
        self._settings = settings
        self._data_seed = data_seed
        self._final = final
        self._device = device
        self._n_items = n_items = dataset.sizes.n_items
        self._evaluator = Evaluator(
            dataset.log, holdout.history_end, n_items, history_length, settings.batch_size, device
        )
        self.paradox_k = usable_length(settings.paradox.k, n_items)
        curve = [k for k in settings.paradox.curve if k < n_items and final]
        self._lengths = sorted({self.paradox_k, *curve}) if dataset.groups else []

    def rank(self, scorer: Scorer) -> Rankings:
        depth = max(*self._settings.cutoffs, self._settings.list_length)
        return self._evaluator.rank(scorer, self._holdout, depth, max(self._lengths, default=0))

    def compare(self, scorer: Scorer, metric: str = "ndcg@10") -> list[float]:
        """A ranking metric of each option of a scorer that gives [options, rows, n]."""
        name, k = metric.removeprefix("full/"), int(metric.rpartition("@")[2])
        standings = self._evaluator.rank_options(scorer, self._holdout, k, full=name != metric)
        return [ranking_metrics(standing, [k])[name].mean() for standing in standings]

    def per_user(self, rankings: Rankings) -> dict[str, np.ndarray]:
        """One value for each of `self.users`."""
        cutoffs = self._settings.cutoffs
        metrics = ranking_metrics(rankings.sampled, cutoffs)
        metrics |= {f"full/{key}": v for key, v in ranking_metrics(rankings.full, cutoffs).items()}
        if self._final and self._dataset.truth is not None:
            metrics |= {key: values[self.users] for key, values in self._truth(rankings).items()}
        return metrics

    def spread(self, rankings: Rankings) -> dict[str, float]:
        k = self._settings.list_length
        counts = catalogue.list_counts(rankings.unseen_lists[:, :k], self._n_items)
        metrics = {f"coverage@{k}": catalogue.coverage(counts)}
        if counts.any():
            metrics[f"gini@{k}"] = catalogue.gini(counts)
            metrics[f"popularity@{k}"] = catalogue.mean_popularity(counts, self._like_counts)
        if self._lengths:
            counts = catalogue.list_counts(rankings.open_lists[:, : self.paradox_k], self._n_items)
            metrics["paradox_coverage"] = catalogue.coverage(counts)
        return metrics

    def paradox(self, rankings: Rankings) -> ParadoxCurve:
        if not self._lengths:
            return ParadoxCurve()
        settings = self._settings.paradox
        curve = paradox_curve(
            rankings.open_lists,
            self._dataset.groups,
            self._exposure,
            self._lengths,
            settings if self._final else replace(settings, draws=1),
            self._data_seed,
            self.paradox_k if self._final else None,
        )
        if self.paradox_k != settings.k:
            curve.note(
                f"K={settings.k} is not below the catalogue's {self._n_items} items, "
                f"so the paradox metrics use K={self.paradox_k}."
            )
        return curve

    def _truth(self, rankings: Rankings) -> dict[str, np.ndarray]:
        truth = self._dataset.truth
        assert truth is not None
        user_vectors = torch.as_tensor(truth.user_vectors, device=self._device)
        item_vectors = torch.as_tensor(truth.item_vectors, device=self._device)

        def oracle(users: Tensor, history: History, items: Tensor) -> Tensor:
            return user_vectors[users] @ item_vectors.T

        k = min(self._settings.list_length, self._n_items)
        chunks = self._evaluator.top_items(oracle, np.arange(len(user_vectors)), k, hide_seen=True)
        ideal = np.concatenate([items for _, items, _ in chunks])
        return truth_metrics(truth, rankings.unseen_lists[:, :k], ideal)

    @cached_property
    def _like_counts(self) -> np.ndarray:
        log = self._dataset.training_log()
        return np.bincount(log.items[log.liked], minlength=self._n_items)

    @cached_property
    def _exposure(self) -> sparse.csr_array:
        known = self._dataset.log.until(self._holdout.history_end)
        met = exposure_matrix(known.users, known.items, len(known.offsets) - 1, self._n_items)
        return met.sign()  # a pair may have several rows
