"""From the Python values of a notebook to the settings of a command line."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ccfexp.config.cells import choice_for
from ccfexp.config.composition import TAKE_CLASSES, as_override, key_of, spelled
from ccfexp.config.validation import flatten
from ccfexp.errors import SettingError
from ccfexp.files import atomic_path
from ccfexp.tables.loading import TableSource
from ccfexp.tables.typed import frame_to_arrow

_PATHS = ("dataset.path", "dataset.users_path", "dataset.randomized_path")


def overrides_for(
    tables: Sequence[TableSource | None],
    named: Mapping[str, Any],
    runs_dir: str | Path,
    settings: Mapping[str, Any] | None,
) -> list[str]:
    """`tables` are the log, users and randomized rows. A list among the `named` values is swept."""
    folder = Path(runs_dir).expanduser()
    values = {key: table for key, table in zip(_PATHS, tables, strict=False) if table is not None}
    if values:
        if named.get("dataset") not in (None, "file"):
            raise SettingError(f"Give tables or dataset={named['dataset']!r}, not both.")
        named = {**named, "dataset": "file"}

    def plain(key: str, value: Any) -> Any:
        if key in TAKE_CLASSES:
            return choice_for(value, key, folder)
        return _stored(value, folder) if isinstance(value, pd.DataFrame) else value

    def swept(key: str, value: Any) -> str:
        if isinstance(value, str) or not isinstance(value, Iterable):
            return as_override(key, plain(key, value))
        if not (options := [spelled(plain(key, option)) for option in value]):
            raise SettingError(f"The list of values for {key} is empty.")
        return f"{key}=choice({','.join(options)})"

    overrides = {key: swept(key, value) for key, value in named.items() if value is not None}
    for key, value in {"runs_dir": runs_dir, **values, **flatten(settings or {})}.items():
        overrides[key] = as_override(key, plain(key, value))
    return list(overrides.values())


def for_one_run(overrides: list[str]) -> list[str]:
    for override in overrides:
        if key_of(override).startswith(("launcher", "hydra")) and override != "launcher='serial'":
            raise SettingError(f"{key_of(override)} has no effect on one run. Use api.sweep.")
    return overrides


def _stored(table: pd.DataFrame, runs_dir: Path) -> Path:
    """A DataFrame becomes a file named by its content, and is then read like any other."""
    buffer = pa.BufferOutputStream()
    parquet.write_table(frame_to_arrow(table), buffer)
    content = memoryview(buffer.getvalue())
    path = runs_dir / ".cache" / f"dataframe-{hashlib.sha256(content).hexdigest()[:16]}.parquet"
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
    return path
