"""Yahoo! R3 (Marlin and Zemel 2009): self-selected ratings, and ratings of random songs."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ccfexp.data.source import Source, Tables
from ccfexp.errors import DataError
from ccfexp.tables.settings import Columns, Spelling

_NAMES = {part: f"ydata-ymusic-rating-study-v1_0-{part}.txt" for part in ("train", "test")}


@dataclass(frozen=True, kw_only=True)
class YahooR3(Source):
    monitor: ClassVar[str] = "ndcg@10"

    def files(self, data_dir: Path) -> dict[str, Path]:
        paths = {part: data_dir / "yahoo" / name for part, name in _NAMES.items()}
        if not all(path.is_file() for path in paths.values()):
            raise DataError(
                "Yahoo! R3 needs a signed agreement with its owner, so it is never downloaded. If "
                f"you hold one, put {' and '.join(_NAMES.values())} in {data_dir / 'yahoo'}."
            )
        return paths

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        from ccfexp.data.logs import LogReader

        reader = LogReader(Columns(), Spelling(header=["user", "item", "rating"]), "dataset.")
        logged = reader.interactions(files["train"])
        return Tables(logged, None, reader.interactions(files["test"], logged), notes=reader.notes)
