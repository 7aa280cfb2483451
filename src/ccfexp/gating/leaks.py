"""Refusing what would fake a gain: features from after the decision, and wrong propensities."""

import numpy as np
import pandas as pd
from scipy import special

from ccfexp.caveats import Caveat
from ccfexp.errors import DataError
from ccfexp.gating.log import Outcomes
from ccfexp.seeds import numpy_stream
from ccfexp.tables.columns import name_words

_TELLING_USERS = 20
_BINS, _MOST_ROWS = 10, 200_000
_NO_ACCIDENT, _SUSPICIOUS = 1e-6, 0.01  # p-values
_MATERIAL = 0.002  # a share of the arm's variance; a huge log shows any speck of imbalance
_COPY = 0.95
_OUTCOME_STEMS = (
    "visit",
    "click",
    "conver",
    "purchas",
    "spen",
    "revenue",
    "order",
    "open",
    "cart",
    "bought",
)
_ADVICE = "List only what is known before the decision in dataset.features."


def check_propensities(outcomes: Outcomes) -> None:
    rows = outcomes.randomized
    if not rows.any():
        return
    stated, shown = outcomes.propensity[rows], outcomes.shown[rows]
    bins = _bins(pd.Series(stated))
    p_value, share = _imbalance(bins, shown, stated)
    if p_value < _NO_ACCIDENT and share > _MATERIAL:
        worst = bins == np.abs(np.bincount(bins, shown - stated)).argmax()
        raise DataError(
            f"The propensities contradict the share shown: of {worst.sum():,} randomized rows "
            f"with one of {stated[worst].mean():.2f}, {shown[worst].mean():.0%} were shown. "
            "A propensity is the chance of being shown, and not that of the arm taken."
        )


def check_features(features: pd.DataFrame, outcomes: Outcomes, notes: list[str]) -> None:
    rows = (
        np.flatnonzero(outcomes.randomized)
        if (random := outcomes.randomized.any())
        else np.arange(len(features))
    )
    # Not every n-th row, since arms are often dealt by the id's remainder.
    rows = numpy_stream(0, "leaks").permutation(rows)[:_MOST_ROWS]
    shown, clicked = outcomes.shown[rows], outcomes.clicked
    chances = outcomes.propensity[rows] if random else np.full(len(rows), shown.mean())
    for name, column in features.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        values = column.to_numpy(float) if numeric else column.cat.codes.to_numpy(float)
        values = np.nan_to_num(values, nan=-np.inf)
        if _gives_away(values, clicked, numeric):
            raise DataError(
                f"The feature '{name}' gives away who clicked, so it is an outcome. {_ADVICE}"
            )
        p_value, share = _imbalance(_bins(column.iloc[rows]), shown, chances)
        if (lacking := _never_clicking(values, clicked, numeric)) is not None:
            named = any(word.startswith(_OUTCOME_STEMS) for word in name_words(name)[:1])
            cause = f"Nobody clicked without the feature '{name}'"
            if named or (random and _imbalance(lacking[rows], shown, chances)[0] < _SUSPICIOUS):
                raise DataError(f"{cause}, so it is an outcome on the way to a click. {_ADVICE}")
            notes.append(Caveat(f"{cause}. Make sure that it is known before the decision."))
        if p_value < _NO_ACCIDENT and share > _COPY:
            raise DataError(
                f"The feature '{name}' copies the arm, which leaves no overlap. {_ADVICE}"
            )
        if random and p_value < _NO_ACCIDENT and share > _MATERIAL:
            raise DataError(
                f"The feature '{name}' differs between the arms of the randomized rows, so it is "
                f"an outcome or tells the arm. {_ADVICE} If the chance of being shown depended on "
                "it, add a propensity column."
            )


def _gives_away(values: np.ndarray, clicked: np.ndarray, numeric: bool) -> bool:
    """As `spend` does: only those who clicked have any, or all of them have more."""
    with_click, without = values[clicked], values[~clicked]
    if len(with_click) < _TELLING_USERS or len(without) < _TELLING_USERS:
        return False
    if (without == without[0]).all() and (with_click != without[0]).sum() >= _TELLING_USERS:
        return True
    return bool(numeric and (with_click.min() > without.max() or with_click.max() < without.min()))


def _never_clicking(values: np.ndarray, clicked: np.ndarray, numeric: bool) -> np.ndarray | None:
    """The many users who lack it, if not one of them clicked: no purchase without a `visit`."""
    kinds = pd.unique(values[:_MOST_ROWS])
    for none in kinds if len(kinds) == 2 else (0, -np.inf) if numeric else (-1,):
        lacking = values == none
        if not (lacking & clicked).any() and (1 - lacking.mean()) ** clicked.sum() < _NO_ACCIDENT:
            return lacking
    return None


def _bins(column: pd.Series) -> np.ndarray:
    """Its categories, or about equally large ranges; missing values are a bin of their own."""
    if not pd.api.types.is_numeric_dtype(column):
        return np.asarray(column.cat.codes, int) + 1
    values = column.to_numpy(float)
    edges = column.quantile(np.linspace(0, 1, _BINS + 1), interpolation="lower").dropna().unique()
    # A value on an edge may be a very common one, such as 0, so it gets a bin too.
    bins = np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")
    return np.where(np.isnan(values), 0, bins + 1)


def _imbalance(bins: np.ndarray, shown: np.ndarray, chances: np.ndarray) -> tuple[float, float]:
    """Whether more or fewer are shown in the bins than `chances` say: chi-squared's p-value, and
    the share of the arm's variance that the bins explain beyond luck."""
    variances = np.bincount(bins, chances * (1 - chances))
    used = variances > 0
    statistic = (np.bincount(bins, shown - chances)[used] ** 2 / variances[used]).sum()
    if used.sum() >= len(bins):
        return 1.0, 0.0
    return special.chdtrc(used.sum(), statistic), (statistic - used.sum()) / (
        len(bins) - used.sum()
    )
