"""How large an excess of paradox the luck of the labels and of the draws gives by itself."""

import numpy as np
from scipy import sparse

from ccfexp.evaluation.pairs import pair_shares

_REPEATS = 3  # draws of users for each labelling
_ITEM_BUDGET, _LABELLINGS = 42_000, (20, 80)  # many items make each labelling costly
_PARTNERS = 16  # sampled pairs for each item
_SIMULATED = 20_000


def shuffled_shares(
    recommends: sparse.csr_array, codes: np.ndarray, sample: int, rng: np.random.Generator
) -> np.ndarray:
    """[labellings, draws] paradox under shuffled labels, from [items, users] indicators."""
    known, sizes = np.flatnonzero(codes >= 0), np.bincount(codes[codes >= 0])
    n_items, listed = recommends.shape[0], np.flatnonzero(np.diff(recommends.indptr))
    recommends = recommends[listed]
    labels, everyone = codes.copy(), recommends @ (codes >= 0)
    # How many of a draw's users fall in each group depends on neither the item nor the labels.
    pool = rng.multivariate_hypergeometric(sizes, sample, _SIMULATED)
    hits, rows = np.zeros((n_items, len(sizes)), np.int64), []
    for _ in range(np.clip(_ITEM_BUDGET // max(1, len(listed)), *_LABELLINGS)):
        labels[known] = rng.permutation(codes[known])
        others = [recommends @ (labels == group) for group in range(1, len(sizes))]
        counts, row = np.column_stack([everyone - sum(others), *others]).astype(np.int64), []
        for _ in range(_REPEATS):
            totals = pool.take(rng.integers(len(pool), size=n_items), 0)
            # The law is symmetric in the two counts, and the smaller is far quicker to draw.
            drawn = totals.take(listed, 0)
            fewer, more = np.minimum(counts, drawn), np.maximum(counts, drawn)
            hits[listed] = rng.hypergeometric(more, sizes - more, fewer)
            found = pair_shares(hits, totals, rng, _PARTNERS)
            row.append(found.shares[0] if found else np.nan)
        rows.append(row)
    shares = np.array(rows)
    return shares[np.isfinite(shares).all(1)]


def excess_test(
    excess: float, shuffled: np.ndarray, draws: int, rng: np.random.Generator
) -> dict[str, float]:
    """The one-sided p-value and the 95% interval of an excess that is a mean over `draws`.

    The value has one labelling, whose luck no number of draws averages out. That luck is skewed,
    so it is resampled from `shuffled`. The rest is a mean of many terms, and so is normal.
    """
    n, repeats = shuffled.shape
    if n < _LABELLINGS[0] // 2:
        return {}
    means = shuffled.mean(1)
    spread, within = means.var(ddof=1), shuffled.var(1, ddof=1).mean()
    between = max(0, spread - within / repeats)
    rest = (2 * within + between) / draws  # the value's draws, and the null's draws and labellings
    chance = np.zeros(_SIMULATED)
    if between + rest > 1e-20:
        # Satterthwaite's degrees of freedom; the bound keeps a noisy estimate from exploding.
        weight = 1 + 1 / draws
        doubt = (weight * spread) ** 2 / (n - 1)
        doubt += ((2 / draws - weight / repeats) * within) ** 2 / (n * (repeats - 1))
        freedom = max(n / 2, (between + rest) ** 2 / doubt)
        chance += rng.choice(means - means.mean(), _SIMULATED) * (between / (spread or 1)) ** 0.5
        chance += rng.normal(0, rest**0.5, _SIMULATED)
        chance /= (rng.chisquare(freedom, _SIMULATED) / freedom) ** 0.5
    low, high = excess - np.quantile(chance, [0.975, 0.025])
    p = max(float(np.mean(chance >= excess - 1e-12)), 0.001)  # the far tail is not resolved
    return {"paradox_p": p, "paradox_excess_low": float(low), "paradox_excess_high": float(high)}
