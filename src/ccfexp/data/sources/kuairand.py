"""KuaiRand-Pure (Gao et al. 2022; CC BY-SA 4.0): a video feed with random videos put into it."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ccfexp.data.download import Download
from ccfexp.data.source import Source, Tables
from ccfexp.tables.settings import Columns, Spelling

DOWNLOAD = Download(
    "https://zenodo.org/records/10439422/files/KuaiRand-Pure.tar.gz",
    "md5:0820331067a3784d9691136f772b35a7",
    "kuairand-pure",
    # The later standard log is left out: it overlaps the randomized one in time.
    (
        "log_standard_4_08_to_4_21_pure.csv",
        "log_random_4_22_to_5_08_pure.csv",
        "user_features_pure.csv",
    ),
)
_COLUMNS = Columns(user="user_id", item="video_id", rating="is_click", time="time_ms", event=False)


@dataclass(frozen=True, kw_only=True)
class KuaiRand(Source):
    monitor: ClassVar[str] = "ndcg@10"

    def files(self, data_dir: Path) -> dict[str, Path]:
        return DOWNLOAD.fetch(data_dir)

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        from ccfexp.data.logs import LogReader

        standard, randomized, features = (files[name] for name in DOWNLOAD.members)
        reader = LogReader(_COLUMNS, Spelling(), "dataset.")
        logged = reader.interactions(standard)
        users, cuts = reader.users(features, logged["user"], self.attributes, self.cuts)
        shown = reader.interactions(randomized, logged)
        return Tables(logged, users, shown, cuts=cuts, notes=reader.notes)
