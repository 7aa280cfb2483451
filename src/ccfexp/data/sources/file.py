"""A user's own interactions, with optional tables of users and of randomized rows."""

from dataclasses import dataclass, field
from pathlib import Path

from ccfexp.data.source import Source, Tables
from ccfexp.tables.settings import Columns, Spelling, existing_file


@dataclass(frozen=True, kw_only=True)
class OwnFiles(Source, Spelling):
    path: str
    users_path: str | None = None
    randomized_path: str | None = None
    columns: Columns = field(default_factory=Columns)

    def files(self, data_dir: Path) -> dict[str, Path]:
        paths = {"log": self.path, "users": self.users_path, "randomized": self.randomized_path}
        return {name: existing_file(path) for name, path in paths.items() if path is not None}

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        from ccfexp.data.logs import LogReader

        reader = LogReader(self.columns, self, "dataset.")
        tables = Tables(reader.interactions(files["log"]), notes=reader.notes)
        if "users" in files:
            known = tables.interactions["user"]
            tables.users, tables.cuts = reader.users(
                files["users"], known, self.attributes, self.cuts
            )
        if "randomized" in files:
            tables.randomized = reader.interactions(files["randomized"], tables.interactions)
        return tables
