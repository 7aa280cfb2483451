"""MovieLens 100K and 1M, by GroupLens (Harper and Konstan 2015)."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ccfexp.data.download import Download
from ccfexp.data.source import Source, Tables
from ccfexp.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

_RATING_COLUMNS = ("user", "item", "rating", "time")
_NUMBERS = {"rating": "float64", "time": "int64", "age": "float64"}


@dataclass(frozen=True, kw_only=True)
class _MovieLens(Source):
    monitor: ClassVar[str] = "ndcg@10"
    download: ClassVar[Download]
    user_columns: ClassVar[tuple[str, ...]]

    def files(self, data_dir: Path) -> dict[str, Path]:
        return self.download.fetch(data_dir)

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        ratings, users = (files[name] for name in self.download.members)
        return Tables(
            _read(ratings, _RATING_COLUMNS), _read(users, self.user_columns).set_index("user")
        )


@dataclass(frozen=True, kw_only=True)
class MovieLens100K(_MovieLens):
    download: ClassVar[Download] = Download(
        "https://files.grouplens.org/datasets/movielens/ml-100k.zip",
        "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
        "ml-100k",
        ("u.data", "u.user"),
    )
    user_columns = ("user", "age", "gender", "occupation", "zip")


@dataclass(frozen=True, kw_only=True)
class MovieLens1M(_MovieLens):
    """Its ages are the lower ends of buckets, one of which starts at 35."""

    download: ClassVar[Download] = Download(
        "https://files.grouplens.org/datasets/movielens/ml-1m.zip",
        "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
        "ml-1m",
        ("ratings.dat", "users.dat"),
    )
    user_columns = ("user", "gender", "age", "occupation", "zip")


def _read(path: Path, columns: tuple[str, ...]) -> "pd.DataFrame":
    import pandas as pd

    # One separator for all four files lets pandas use its fast parser.
    content = path.read_bytes().replace(b"::", b"\t").replace(b"|", b"\t")
    try:
        types = {position: _NUMBERS.get(name, "str") for position, name in enumerate(columns)}
        table = pd.read_csv(io.BytesIO(content), sep="\t", header=None, dtype=types)
        table.columns = list(columns)
        if table.isna().any(axis=None):
            raise ValueError("a field is empty")
    except ValueError as error:
        raise DataError(f"{path} is not as GroupLens publishes it: {error}") from error
    return table
