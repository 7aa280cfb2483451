"""Simulated shops with one bias each, for the controls. Never adjust one to a method.

In the built-in simulator, items differ in quality and famous ones are better, so popularity is a
signal as well as a bias. Here all items are equally good, and only the named bias is at work.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy.special import expit

from ccfexp.data.dataset import Truth
from ccfexp.data.source import Source, Tables, numbered_rows
from ccfexp.seeds import numpy_stream

USERS, ITEMS, FACTORS = 1000, 200, 4
SHOWN, SHOWN_AT_RANDOM = 40, 30  # items for each user
TASTE, BASE_LOGIT = 2.0, -1.0  # the like logits' standard deviation and mean
GENRES, GENRE_ITEMS, EVENTS, MOVING = 20, 25, 24, 0.1


@dataclass(frozen=True, kw_only=True)
class Shop(Source):
    """With no bias set, users meet items at random and report all that they think of them."""

    monitor: ClassVar[str] = "ndcg@10"

    fame: float = 0.0  # the standard deviation of an item's log chance of being shown
    confounding: float = 0.0  # how far half of the taste factors also decide what is shown
    silence: float = 0.0  # of each item's dislikes, a share of up to this is not reported

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        rng = numpy_stream(data_seed, "shop")
        tastes = TASTE * rng.standard_normal((USERS, FACTORS), np.float32)
        styles = rng.standard_normal((ITEMS, FACTORS), np.float32)
        styles /= np.linalg.norm(styles, axis=1, keepdims=True)
        liked = rng.random((USERS, ITEMS)) < expit(tastes @ styles.T + BASE_LOGIT)

        def shown(appeal: np.ndarray | float, count: int) -> tuple[np.ndarray, np.ndarray]:
            picks = (appeal + rng.gumbel(size=liked.shape)).argsort(1)[:, -count:]
            return np.repeat(np.arange(USERS), count), picks.ravel()

        half = slice(FACTORS // 2)
        appeal = self.confounding * tastes[:, half] @ styles[:, half].T
        log = shown(appeal + self.fame * rng.standard_normal(ITEMS), SHOWN)
        reported = np.where(liked, 1, 1 - self.silence * rng.random(ITEMS))[log]
        ratings, randomized = np.where(liked, 5, 1).astype(np.int8), shown(0, SHOWN_AT_RANDOM)
        # The propensities are exact wherever showing is uniform.
        rows = numbered_rows(*log, ratings[log]).assign(propensity=reported * SHOWN / ITEMS)
        return Tables(
            rows[rng.random(len(rows)) < reported],
            randomized=numbered_rows(*randomized, ratings[randomized]),
            truth=Truth(
                np.pad(tastes, ((0, 0), (0, 1)), constant_values=1),
                np.pad(styles, ((0, 0), (0, 1)), constant_values=BASE_LOGIT),
            ),
            notes=["The data is simulated."],
        )


@dataclass(frozen=True, kw_only=True)
class Sessions(Source):
    """Users like items of one genre, and now and then move on to another.

    The latest event tells all that a clean history does, so a model can come to lean on it alone.
    """

    monitor: ClassVar[str] = "ndcg@10"

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        rng, shape = numpy_stream(data_seed, "sessions"), (USERS, EVENTS)
        moves = (rng.random(shape) < MOVING) * rng.integers(GENRES, size=shape)
        genres = (rng.integers(GENRES, size=(USERS, 1)) + moves.cumsum(1)) % GENRES
        items = genres * GENRE_ITEMS + rng.integers(GENRE_ITEMS, size=shape)
        users, times = np.indices(shape).reshape(2, -1)
        rows = numbered_rows(users, items.ravel(), np.full(len(users), 5)).assign(time=times)
        return Tables(rows.drop_duplicates(["user", "item"]), notes=["The data is simulated."])
