"""Simpson's-paradox metrics of recommendation lists, each beside its shuffled-label null."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from ccfexp.evaluation.pairs import EXACT_ITEMS, KINDS, SAMPLED_PAIRS, PairShares, pair_shares
from ccfexp.evaluation.settings import ParadoxSettings
from ccfexp.evaluation.significance import excess_test, shuffled_shares
from ccfexp.seeds import numpy_stream


@dataclass
class ParadoxCurve:
    """`values[k][attribute][metric]` for each list length k."""

    values: dict[int, dict[str, dict[str, float]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def flat(self, k: int) -> dict[str, float]:
        return {
            f"{metric}/{attribute}": value
            for attribute, metrics in self.values.get(k, {}).items()
            for metric, value in metrics.items()
        }

    def rows(self) -> list[dict[str, object]]:
        return [
            {"attribute": attribute, "k": k, **metrics}
            for k, attributes in self.values.items()
            for attribute, metrics in attributes.items()
        ]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def usable_length(k: int, n_items: int) -> int:
    """A list as long as the catalogue says nothing, so such a K becomes half of the catalogue."""
    return k if k < n_items else max(1, n_items // 2)


class Recommenders:
    """Who recommends each item, for several list lengths at once."""

    def __init__(
        self, lists: np.ndarray, lengths: Sequence[int], exposure: sparse.csr_array
    ) -> None:
        """`lists` is [users, k] padded with -1; `exposure` is [items, users], 1 where they met."""
        self.exposure = exposure
        n_items, n_users = exposure.shape
        self._bands = []  # the list entries that each length adds to the one before
        for start, end in zip([0, *lengths], lengths, strict=False):
            band = lists[:, start:end]
            filled = band >= 0
            offsets = np.concatenate([[0], np.cumsum(filled.sum(1))])
            ones = np.ones(offsets[-1], np.float32)
            by_user = sparse.csc_array((ones, band[filled], offsets), shape=(n_items, n_users))
            self._bands.append(by_user.tocsr())
        self._exposed_bands = [band.multiply(exposure) for band in self._bands]

    def matrix(self, position: int) -> sparse.csr_array:
        """[items, users] at one of the lengths."""
        return sum(self._bands[1 : position + 1], self._bands[0])

    def counts(self, membership: np.ndarray, exposed: bool, most: int | None = None) -> np.ndarray:
        """[lengths, items, groups] recommenders, from [users, groups] indicators.

        Only the first `most` lengths are counted.
        """
        bands = self._exposed_bands if exposed else self._bands
        return np.cumsum([band @ membership for band in bands[:most]], axis=0).astype(np.int64)


def exposure_matrix(
    users: np.ndarray, items: np.ndarray, n_users: int, n_items: int
) -> sparse.csr_array:
    """From distinct (user, item) pairs."""
    ones = np.ones(len(users), np.float32)
    return sparse.csr_array((ones, (items, users)), shape=(n_items, n_users))


def membership_matrix(codes: np.ndarray) -> np.ndarray:
    """[users, groups]; a user of unknown group belongs to none."""
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float32)


def draw_users(
    recommenders: np.ndarray, group_sizes: np.ndarray, sample: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(hits, totals) by group among `sample` users drawn without replacement for each item.

    The counts are drawn from their hypergeometric law, so no user is ever looked up.
    """
    totals = rng.multivariate_hypergeometric(group_sizes, sample, len(recommenders))
    return rng.hypergeometric(recommenders, group_sizes - recommenders, totals), totals


def paradox_curve(
    lists: np.ndarray,
    groups: Mapping[str, np.ndarray],
    exposure: sparse.csr_array,
    lengths: Sequence[int],
    settings: ParadoxSettings,
    seed: int,
    tested_k: int | None = None,
) -> ParadoxCurve:
    """Every metric at each of the ascending `lengths`, averaged over `settings.draws` draws.

    At the length `tested_k`, the excess also gets its p-value and interval.
    """
    curve = ParadoxCurve()
    recommenders = Recommenders(lists, lengths, exposure)
    # A draw's noise falls with the number of items, so a large catalogue's curve needs few draws.
    few = max(2, math.ceil(settings.draws * EXACT_ITEMS / exposure.shape[0]))
    counts = {k: settings.draws if k == tested_k else min(few, settings.draws) for k in lengths}
    for attribute, codes in groups.items():
        if (known := int((codes >= 0).sum())) <= settings.users_per_item:
            curve.note(f"Only {known} users have a known {attribute}, so every item uses them all.")
        draws = _draw_all(recommenders, codes, counts, settings.users_per_item, (seed, attribute))
        for k in lengths:
            metrics = _summarise(draws[k])
            if "paradox" not in metrics:
                curve.note(f"No two items have users in every {attribute} group: no paradox value.")
            if any(draw.sampled for variant in draws[k].values() for draw in variant):
                curve.note(
                    f"Large catalogue: each draw counts {SAMPLED_PAIRS:,} sampled item pairs "
                    f"(standard error at most {0.5 / SAMPLED_PAIRS**0.5:g})."
                )
            if k == tested_k and "paradox_excess" in metrics:
                rng, sample = numpy_stream(seed, attribute, "test"), settings.users_per_item
                matrix = recommenders.matrix(lengths.index(k))
                shuffled = shuffled_shares(matrix, codes, min(sample, known), rng)
                metrics |= excess_test(metrics["paradox_excess"], shuffled, settings.draws, rng)
            curve.values.setdefault(k, {})[attribute] = metrics
    return curve


def _draw_all(
    recommenders: Recommenders,
    codes: np.ndarray,
    lengths: Mapping[int, int],
    users_per_item: int,
    stream: tuple[int, str],
) -> dict[int, dict[str, list[PairShares]]]:
    """Per length, that many draws of four variants: real or shuffled labels, drawn or exposed."""
    membership = membership_matrix(codes)
    group_sizes = np.bincount(codes[codes >= 0])
    sample = min(users_per_item, group_sizes.sum())
    known = np.flatnonzero(codes >= 0)
    shuffler = numpy_stream(*stream, "labels")
    # A stream for each length keeps its value the same whichever others are computed.
    rngs = [numpy_stream(*stream, k) for k in lengths]
    draws: dict[int, dict[str, list[PairShares]]] = {k: defaultdict(list) for k in lengths}

    def measure(labels: np.ndarray, suffix: str, repeats: list[int]) -> None:
        needed = np.flatnonzero(repeats)[-1] + 1
        drawn, exposed = (recommenders.counts(labels, kind, needed) for kind in (False, True))
        exposed_totals = (recommenders.exposure @ labels).astype(np.int64)
        for k, rng, counts, hits, times in zip(
            lengths, rngs, drawn, exposed, repeats, strict=False
        ):
            for _ in range(times):
                if shares := pair_shares(*draw_users(counts, group_sizes, sample, rng), rng):
                    draws[k][suffix].append(shares)
            if times and (shares := pair_shares(hits, exposed_totals, rng)):
                draws[k][f"_exposed{suffix}"].append(shares)

    measure(membership, "", list(lengths.values()))
    for number in range(max(lengths.values())):
        shuffled = membership.copy()
        shuffled[known] = membership[shuffler.permutation(known)]
        measure(shuffled, "_null", [number < count for count in lengths.values()])
    return draws


def _summarise(variants: Mapping[str, list[PairShares]]) -> dict[str, float]:
    metrics: dict[str, Any] = {}
    for suffix, draws in variants.items():
        shares = np.array([draw.shares for draw in draws])
        metrics |= {f"{kind}{suffix}": shares[:, i].mean() for i, kind in enumerate(KINDS)}
        if not suffix.endswith("_null"):
            metrics[f"left_out{suffix}"] = np.mean([draw.left_out for draw in draws])
        if len(draws) > 1 and "exposed" not in suffix:
            metrics[f"paradox{suffix}_se"] = shares[:, 0].std(ddof=1) / len(draws) ** 0.5
    if {"paradox", "paradox_null"} <= metrics.keys():
        metrics["paradox_excess"] = metrics["paradox"] - metrics["paradox_null"]
    return {name: float(value) for name, value in sorted(metrics.items())}
