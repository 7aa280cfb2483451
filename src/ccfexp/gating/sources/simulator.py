"""Simulated users of a mail client whose search bar can show a costly file section.

Two hidden traits drive the response type: how much a user works with files, and how much they rely
on search. Heavy file users reach their files anyway; those who also rely on search, or are sent
files by others, need the section. The features are noisy counts of those habits. The logging rule
shows the section to users with much recent file activity, some of it unrecorded, so it passes over
many who would gain. The constants were fixed before any method was run.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import softmax

from ccfexp.constraints import OpenShare, Share
from ccfexp.gating.log import GatingLog, GatingSource, Outcomes, pick
from ccfexp.limits import require_memory
from ccfexp.seeds import numpy_stream

_BYTES_PER_USER = 1000
_SHOWN_BY_THE_RULE = 0.35
_OTHER_ACTIVITY = 0.1  # the chance that a user without a click is active all the same


@dataclass(frozen=True, kw_only=True)
class Simulator(GatingSource):
    users: Annotated[int, Field(ge=1000)] = 100_000
    randomized_share: Share = 0.05
    test_share: OpenShare = 0.25
    signal: bool = True  # false makes the response type independent of everything recorded

    def __post_init__(self) -> None:
        require_memory(self.users * _BYTES_PER_USER, "The simulator", "Lower dataset.users.")

    def read(self, files: dict[str, Path], data_seed: int) -> GatingLog:
        rng, n = numpy_stream(data_seed, "users"), self.users
        file_work, searching, sharing, mail = rng.standard_normal((4, n))

        def counts(mean: float, trait: np.ndarray) -> np.ndarray:
            return rng.poisson(mean * np.exp(trait + rng.normal(0, 0.3, n))).astype(np.float32)

        features = pd.DataFrame(
            {
                "views": counts(8, file_work),
                "edits": counts(3, file_work),
                "creates": counts(1, file_work),
                "received_shares": counts(3, sharing),
                "searches": counts(10, 0.7 * searching + 0.3 * mail),
                "mails": counts(40, 0.6 * mail),
                "tenure": np.where(rng.random(n) < 0.1, np.nan, rng.gamma(2, 12, n)),
                "device": pd.Categorical.from_codes(
                    rng.integers(3, size=n), ["desktop", "phone", "tablet"]
                ),
            }
        )
        cost = 5 + counts(60, 0.3 * searching + 0.3 * mail)
        activity = np.log1p(features["views"] + 2 * features["edits"]).to_numpy()
        activity = activity + 0.5 * (file_work + rng.normal(0, 0.5, n))
        by_rule = activity > np.quantile(activity, 1 - _SHOWN_BY_THE_RULE)

        if not self.signal:
            file_work, searching, sharing = rng.standard_normal((3, n))
        logits = [
            -1.8 + 0.3 * file_work + 1.0 * searching + 1.0 * sharing,  # complier
            -1.8 + 1.5 * file_work - 0.3 * searching,  # always-taker
            np.zeros(n),  # never-taker
            np.full(n, -4.0),  # defier
        ]
        types = (softmax(logits, axis=0).cumsum(0)[:-1] < rng.random(n)).sum(0)
        volume = 1 + rng.poisson(np.exp(0.3 * file_work))
        if_shown, if_hidden = volume * (types <= 1), volume * np.isin(types, (1, 3))

        test = pick(np.ones(n, bool), self.test_share, rng)
        randomized = test | pick(~test, self.randomized_share, rng)
        shown = np.where(randomized, rng.random(n) < 0.5, by_rule)
        clicks = np.where(shown, if_shown, if_hidden)
        outcomes = Outcomes(
            shown=shown,
            clicks=clicks,
            active=(clicks > 0) | (rng.random(n) < _OTHER_ACTIVITY),
            cost=cost.astype(float),
            propensity=np.where(randomized, 0.5, np.nan),
            types=types,
            clicks_if_shown=if_shown,
        )
        ids = pd.RangeIndex(n).astype(str)
        return GatingLog(ids, features, outcomes, test, ["The data is simulated."])
