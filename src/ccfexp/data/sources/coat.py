"""Coat Shopping (Schnabel et al. 2016): self-selected ratings, and ratings of random coats."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from ccfexp.data.download import Download
from ccfexp.data.source import Source, Tables, numbered_rows
from ccfexp.errors import DataError

DOWNLOAD = Download(
    "https://www.cs.cornell.edu/~schnabts/mnar/coat.zip",
    "6073d0b515ed1f6e830e4fead66dc76ad7991a7553eaa58e228b234a9d19daed",
    "coat",
    ("train.ascii", "test.ascii", "propensities.ascii", "user_item_features/user_features.ascii"),
)
_GENDERS = np.array(["men", "women"])
_AGE_BUCKET_STARTS = np.array([20, 30, 40, 50, 60, 0])  # "under 20" is the last column


@dataclass(frozen=True, kw_only=True)
class Coat(Source):
    monitor: ClassVar[str] = "ndcg@10"

    def files(self, data_dir: Path) -> dict[str, Path]:
        return DOWNLOAD.fetch(data_dir)

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        import pandas as pd

        train, test, propensities, features = (_matrix(files[name]) for name in DOWNLOAD.members)
        if not (train.shape == test.shape == propensities.shape and len(features) == len(train)):
            raise DataError(f"The matrices in {files['train.ascii'].parent} differ in size.")
        users = pd.DataFrame(
            {
                "gender": _GENDERS[features[:, :2].argmax(1)],
                "age": _AGE_BUCKET_STARTS[features[:, 2:8].argmax(1)],
            },
            index=np.arange(len(features)).astype(str),
        )
        logged, shown = (
            numbered_rows(m.nonzero()[0], m.nonzero()[1], m[m != 0]) for m in (train, test)
        )
        return Tables(logged.assign(propensity=propensities[train != 0]), users, shown)


def _matrix(path: Path) -> np.ndarray:
    try:
        return np.loadtxt(path, ndmin=2)
    except ValueError as error:
        raise DataError(f"{path} is not a matrix of numbers: {error}") from error
