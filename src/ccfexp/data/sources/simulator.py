"""A simulated shop whose true like probabilities are known.

Users with a gender and an age have tastes that drift. At each visit a logging recommender shows
one item, favouring popular items, items aimed at the user's group, and items like those that the
user liked lately. At the end every user rates a few items shown at random. The constants aim at
a log that resembles MovieLens: a long tail, and about half of the shown items liked.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ccfexp.constraints import Weight
from ccfexp.data.dataset import Truth
from ccfexp.data.source import Source, Tables, numbered_rows
from ccfexp.errors import SettingError
from ccfexp.limits import require_memory
from ccfexp.seeds import numpy_stream

MAX_ROWS = 200_000_000
_BYTES_PER_ROW = 200
_FACTORS = 8
_SLATE = 12  # items that the logging recommender weighs at a visit
_GROUP_TASTE = 0.25  # the share of taste variance that gender and age explain
_TASTE_SCALE = 2.0  # standard deviation of taste . item, in logits
_BASE_LOGIT = -1.0
_FAME_QUALITY = 0.3  # correlation between an item's fame and its quality
_RECENT_WEIGHT = 0.3  # how far one like moves the logging recommender's profile


@dataclass(frozen=True, kw_only=True)
class Simulator(Source):
    monitor: ClassVar[str] = "ndcg@10"

    users: Annotated[int, Field(ge=10, le=10_000_000)] = 600
    items: Annotated[int, Field(ge=10, le=5_000_000)] = 400
    visits: Annotated[int, Field(ge=4, le=10_000)] = 60
    random_items: Annotated[int, Field(ge=0, le=1000)] = 30
    popularity_bias: Weight = 1.0
    group_bias: Weight = 0.5
    history_bias: Weight = 2.0
    drift: Annotated[float, Field(ge=0, le=1)] = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if (rows := self.users * (self.visits + self.random_items)) > MAX_ROWS:
            raise SettingError(
                f"The simulator would make {rows:,} rows; its limit is {MAX_ROWS:,}."
            )
        require_memory(rows * _BYTES_PER_ROW, "The simulator", "Lower dataset.users.")

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        rng = numpy_stream(data_seed, "shop")
        shop = _Shop(self, rng)
        n_visits = rng.integers(self.visits // 2, self.visits * 3 // 2 + 1, self.users)
        visits = [shop.visit(np.flatnonzero(n_visits > time)) for time in range(n_visits.max())]
        times = np.repeat(np.arange(len(visits)), [len(users) for users, _, _ in visits])
        log = _table(*map(np.concatenate, zip(*visits, strict=True))).assign(time=times)

        users = np.repeat(np.arange(self.users), self.random_items)
        items = rng.integers(self.items, size=len(users))
        randomized = _table(users, items, shop.react(users, items))
        return Tables(
            log.drop_duplicates(["user", "item"]),
            shop.attributes,
            randomized.drop_duplicates(["user", "item"]) if self.random_items else None,
            shop.truth(),
            notes=["The data is simulated."],
        )


class _Shop:
    def __init__(self, settings: Simulator, rng: np.random.Generator) -> None:
        import pandas as pd

        self._settings = settings
        self._rng = rng
        women = rng.random(settings.users) < 0.4
        ages = np.clip(16 + rng.gamma(2.5, 7.5, settings.users), 16, 85).astype(int)
        self.attributes = pd.DataFrame(
            {"gender": np.where(women, "F", "M"), "age": ages},
            index=np.arange(settings.users).astype(str),
        )
        traits = np.stack([np.where(women, 1.0, -1.0), (ages - 35) / 12], 1) / np.sqrt(2)
        self._group_taste = (traits @ self._normal(2, _FACTORS)).astype(np.float32)
        self._own_taste = self._normal(settings.users, _FACTORS)
        self._profile = np.zeros_like(self._own_taste)

        styles = self._normal(settings.items, _FACTORS)
        self._styles = styles / np.linalg.norm(styles, axis=1, keepdims=True)
        fame = self._normal(settings.items)
        luck = self._normal(settings.items)
        self._quality = _BASE_LOGIT + _FAME_QUALITY * fame + (1 - _FAME_QUALITY**2) ** 0.5 * luck
        exposure = np.exp(settings.popularity_bias * (fame.astype(float) - fame.max()))
        self._exposure = exposure / exposure.sum()

    def visit(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        settings = self._settings
        self._own_taste[users] *= (1 - settings.drift**2) ** 0.5
        self._own_taste[users] += settings.drift * self._normal(len(users), _FACTORS)

        slates = self._rng.choice(settings.items, (len(users), _SLATE), p=self._exposure)
        aim = settings.group_bias * self._group_taste[users]
        aim += settings.history_bias * _FACTORS**0.5 * self._profile[users]
        appeal = np.einsum("usf,uf->us", self._styles[slates], aim)
        picks = (appeal + self._rng.gumbel(size=appeal.shape)).argmax(1)
        items = slates[np.arange(len(users)), picks]

        liked = self.react(users, items)
        fans = users[liked]
        self._profile[fans] += _RECENT_WEIGHT * (self._styles[items[liked]] - self._profile[fans])
        return users, items, liked

    def react(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        logits = np.einsum("uf,uf->u", self._taste(users), self._styles[items])
        return self._rng.random(len(users)) < 1 / (1 + np.exp(-logits - self._quality[items]))

    def truth(self) -> Truth:
        tastes = self._taste(np.arange(self._settings.users))
        return Truth(
            np.pad(tastes, ((0, 0), (0, 1)), constant_values=1),
            np.column_stack([self._styles, self._quality]),
        )

    def _taste(self, users: np.ndarray) -> np.ndarray:
        shared = _GROUP_TASTE**0.5 * self._group_taste[users]
        return _TASTE_SCALE * (shared + (1 - _GROUP_TASTE) ** 0.5 * self._own_taste[users])

    def _normal(self, *shape: int) -> np.ndarray:
        return self._rng.standard_normal(shape, np.float32)


def _table(users: np.ndarray, items: np.ndarray, liked: np.ndarray) -> Any:
    return numbered_rows(users, items, np.where(liked, 5, 1).astype(np.int8))
