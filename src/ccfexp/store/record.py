"""A record: one run as it is stored, finished or failed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ccfexp.caveats import has_few_test_users
from ccfexp.store.folder import PER_USER, RunFolder

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Record:
    folder: RunFolder
    result: dict[str, Any]
    reused: bool = False  # whether it had finished before this command asked for it

    @property
    def state(self) -> str:
        finished = self.result["status"] == "finished"
        return "reused" if self.reused else "trained" if finished else "failed"

    @property
    def few_users(self) -> bool:
        return has_few_test_users(self.result)

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        import pandas as pd

        with self.folder.reading(name) as path:
            table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
            return table if columns is None else table[list(columns)]

    def per_user(self, metric: str) -> "pd.Series | None":
        """By user id, if the metric is a mean over users."""
        return self._user_table.get(metric)

    @cached_property
    def _user_table(self) -> "pd.DataFrame | dict[str, Any]":
        return self.table(PER_USER).set_index("user") if PER_USER in self.result["files"] else {}
