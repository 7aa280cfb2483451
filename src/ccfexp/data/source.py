"""What every data source offers: the protocol's settings, and its rows as tables."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ccfexp.constraints import Count, Listed, OpenShare, PositiveInt, Share
from ccfexp.data.splits import SPLITS, USUAL_SHARE, splitter
from ccfexp.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd

    from ccfexp.data.dataset import Truth
    from ccfexp.data.groups import Cuts


@dataclass
class Tables:
    """A source's rows. Ids are text; a table without `rating` or `event` holds only likes."""

    interactions: "pd.DataFrame"  # user, item, and perhaps rating, event, time and propensity
    users: "pd.DataFrame | None" = None  # attributes, indexed by user id
    randomized: "pd.DataFrame | None" = None  # user, item, rating: items shown at random
    truth: "Truth | None" = None  # its rows follow the integer ids
    cuts: "Cuts | None" = None  # replaces the setting, once matched to the users' columns
    notes: list[str] = field(default_factory=list)
    given: "tuple[pd.DataFrame, pd.DataFrame] | None" = None  # one's own validation and test rows


def numbered_rows(users: np.ndarray, items: np.ndarray, ratings: np.ndarray) -> "pd.DataFrame":
    """A table with text ids, for a source that only numbers its users and items."""
    import pandas as pd

    ids = {
        name: pd.Categorical.from_codes(codes, np.arange(codes.max(initial=0) + 1).astype(str))
        for name, codes in (("user", users), ("item", items))
    }
    return pd.DataFrame({**ids, "rating": ratings})


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """The fields are the `dataset.*` settings that all sources share."""

    # Users' own data chooses its epoch over the whole catalogue, which no odd user can distort.
    monitor: ClassVar[str] = "full/ndcg@10"

    like_threshold: float | None = None  # None is 4 for stars, and the higher of a binary pair
    likes: Annotated[Listed[str], Field(min_length=1)] | None = None  # event types
    repeats: Literal["first", "keep"] = "first"
    min_user_rows: PositiveInt = 1
    min_item_rows: PositiveInt = 1
    split: str = "last"
    train_likes: Count = 5
    valid_share: OpenShare | None = None  # None is the split's own default
    test_share: OpenShare | None = None
    randomized_valid_share: Share | None = None  # None is 0.3 where there are such rows
    randomized_train_share: Share = 0.0
    randomized_protocol: Literal["shown", "paper", "autodebias"] = "shown"
    tuning_seed: Count | None = None  # the data seed whose validation rows chose the settings
    candidates: Annotated[int, Field(ge=1, le=1000)] = 100
    attributes: list[str] | None = None
    cuts: dict[str, Annotated[list[float], Field(min_length=1)] | float] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        if self.split not in SPLITS:
            raise SettingError(
                f"Unknown dataset.split '{self.split}'. Choices: {', '.join(SPLITS)}."
            )
        of_others = {name for split in SPLITS for name in splitter(split)[1]}
        for name in sorted(of_others - set(splitter(self.split)[1])):
            if getattr(self, name) != getattr(Source, name):
                raise SettingError(f"dataset.{name} has no effect with dataset.split={self.split}.")
        if sum(share or USUAL_SHARE for share in (self.valid_share, self.test_share)) >= 1:
            raise SettingError("dataset.valid_share and dataset.test_share leave no training rows.")
        shares = (self.randomized_valid_share, self.randomized_train_share)
        if self.randomized_protocol == "autodebias" and any(shares):
            raise SettingError("dataset.randomized_protocol=autodebias has shares of its own.")
        if self.randomized_train_share and self.randomized_valid_share == 0:
            raise SettingError(
                "dataset.randomized_train_share needs a dataset.randomized_valid_share above 0."
            )

    @classmethod
    def usual_monitor(cls, split: object) -> str:
        """Sampled negatives are mostly rare items, which a balanced test must not reward."""
        return Source.monitor if split == "intervened" else cls.monitor

    def files(self, data_dir: Path) -> dict[str, Path]:
        """The files that `read` needs, fetched if need be. Their bytes identify the data."""
        return {}

    @abstractmethod
    def read(self, files: dict[str, Path], data_seed: int) -> Tables: ...
