"""A user's own interactions, with optional tables of users and of held-out rows."""

from dataclasses import dataclass, field
from pathlib import Path

from ccfexp.data.source import Source, Tables
from ccfexp.errors import SettingError
from ccfexp.tables.settings import Columns, Spelling, existing_file


@dataclass(frozen=True, kw_only=True)
class OwnFiles(Source, Spelling):
    path: str
    users_path: str | None = None
    randomized_path: str | None = None
    valid_path: str | None = None
    test_path: str | None = None
    columns: Columns = field(default_factory=Columns)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.valid_path is None) != (self.test_path is None):
            raise SettingError(
                "dataset.valid_path and dataset.test_path go together, since settings must be "
                "chosen on rows like the test's. For one table of rows that were shown at random, "
                "use dataset.randomized_path."
            )
        split = (self.randomized_path, self.split, self.train_likes)
        if self.test_path and split != (None, Source.split, Source.train_likes):
            raise SettingError(
                "dataset.test_path gives the split, so dataset.split, dataset.train_likes and "
                "dataset.randomized_path would have no effect."
            )

    def files(self, data_dir: Path) -> dict[str, Path]:
        paths = {"log": self.path, "users": self.users_path, "randomized": self.randomized_path}
        paths |= {"valid": self.valid_path, "test": self.test_path}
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
        if "test" in files:
            valid, test = (
                reader.interactions(files[name], tables.interactions) for name in ("valid", "test")
            )
            tables.given = valid, test
        return tables
