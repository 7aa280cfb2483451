"""Kevin Hillstrom's randomized e-mail experiment (MineThatData, 2008), made into a biased log."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ccfexp.constraints import Share, UnitInterval
from ccfexp.data.download import Download
from ccfexp.gating.features import read_features
from ccfexp.gating.log import GatingLog, GatingSource, Outcomes, pick
from ccfexp.seeds import numpy_stream
from ccfexp.tables.columns import Role
from ccfexp.tables.settings import Spelling
from ccfexp.tables.table import InputTable

DOWNLOAD = Download(
    "http://www.minethatdata.com/"
    "Kevin_Hillstrom_MineThatData_E-MailAnalytics_DataMiningChallenge_2008.03.20.csv",
    "0e5893329d8b93cefecc571777672028290ab69865718020c78c7284f291aece",
    "hillstrom",
    ("hillstrom.csv",),
)
_FEATURES = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]


@dataclass(frozen=True, kw_only=True)
class Hillstrom(GatingSource):
    """One of the two e-mails against none."""

    email: Literal["womens", "mens"] = "womens"
    outcome: Literal["visit", "conversion", "spend"] = "visit"
    randomized_share: Share = 0.2  # of the rows outside the test half, those that are not thinned
    against_rule: UnitInterval = 0.15  # the chance that a row which defies the rule stays

    def files(self, data_dir: Path) -> dict[str, Path]:
        return DOWNLOAD.fetch(data_dir)

    def read(self, files: dict[str, Path], data_seed: int) -> GatingLog:
        roles = [Role(name, (name,)) for name in ("segment", self.outcome)]
        table = InputTable(files["hillstrom.csv"], roles, Spelling(), "dataset.", [])
        arms = table.text(table.positions["segment"]).to_numpy()
        clicks = table.numbers(table.positions[self.outcome]).to_numpy()
        features = read_features(table, _FEATURES)

        rng = numpy_stream(data_seed, "hillstrom")
        shown = arms == f"{self.email.title()} E-Mail"
        compared = shown | (arms == "No E-Mail")
        test = pick(compared, self.test_share, rng)
        randomized = test | pick(compared & ~test, self.randomized_share, rng)
        # A marketer's usual rule: write to recent buyers and to big spenders.
        by_rule = ((features["recency"] <= 3) | (features["history"] >= 350)).to_numpy()
        stays = (shown == by_rule) | (rng.random(len(shown)) < self.against_rule)
        kept = compared & (randomized | stays)

        outcomes = Outcomes(
            shown, clicks, clicks > 0, np.ones(len(shown)), np.where(randomized, 0.5, np.nan)
        )
        note = f"Thinning kept {kept.sum():,} of {compared.sum():,} customers, to bias the log."
        ids = table.rows[kept].astype(str)
        return GatingLog(ids, features[kept], outcomes.take(kept), test[kept], [note])
