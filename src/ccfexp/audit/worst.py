"""The item pairs whose groups disagree most clearly with their overall order."""

import numpy as np

from ccfexp.evaluation.pairs import EXACT_ITEMS, classify, rate_ranks

_BLOCK = 256


def worst_pairs(hits: np.ndarray, totals: np.ndarray, count: int) -> list[tuple[int, int, bool]]:
    """(item, item, whether every group disagrees), from [items, groups] counts.

    Textbook paradoxes come first. Within a kind, a pair is as strong as the weakest z-score among
    the differences that make it one, so that a handful of users cannot top the list.
    """
    usable = np.flatnonzero((totals > 0).all(1) & hits.any(1))
    items = np.sort(usable[np.argsort(-hits[usable].sum(1), kind="stable")[:EXACT_ITEMS]])
    if len(items) < 2 or not count:
        return []
    ranks = rate_ranks(hits[items], totals[items])
    hits, totals = (np.vstack([part[items].sum(1), part[items].T]) for part in (hits, totals))
    smoothed = (hits + 1) / (totals + 2)
    rates, variances = hits / totals, smoothed * (1 - smoothed) / totals

    found = []
    for start in range(0, len(items), _BLOCK):
        _, reversal, simpson = classify(ranks[:, start : start + _BLOCK, None], ranks[:, None])
        rows, second = np.triu(reversal, start + 1).nonzero()
        first, textbook = rows + start, simpson[rows, second]
        z = (rates[:, first] - rates[:, second]) / np.sqrt(
            variances[:, first] + variances[:, second]
        )
        against = -np.sign(z[0]) * z[1:]
        strength = np.minimum(np.abs(z[0]), np.where(textbook, against.min(0), against.max(0)))
        for best in np.lexsort((-strength, ~textbook))[:count]:
            found.append((bool(textbook[best]), strength[best], first[best], second[best]))
    return [(items[i], items[j], kind) for kind, _, i, j in sorted(found, reverse=True)[:count]]
