"""A run's identity: hashes of its settings, its data and its code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ccfexp.runner.components import PACKAGE_DIR

# Where things are kept and how they are shown never changes a result.
_INCIDENTAL = {
    "dataset",
    "runs_dir",
    "data_dir",
    "threads",
    "logger",
    "trainer.devices",
    "trainer.enable_progress_bar",
    "evaluation.batch_size",
    "model._target_",
    "framework._target_",
    "objective._target_",
}
_LARGE_FILE = 10_000_000
_SHARED_CODE = ("seeds.py", "data", "runner/fit.py", "runner/epochs.py", "runner/averaging.py")
TABLE_READER = "data/tables"


@dataclass(frozen=True)
class Fingerprints:
    settings: str
    data: str
    code: str

    @property
    def identity(self) -> str:
        return digest([self.settings, self.data, self.code])


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def deciding_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The flat settings that can change a result, besides those in the data's fingerprint."""
    return {
        key: value
        for key, value in flatten(config).items()
        if not {key, key.partition(".")[0]} & _INCIDENTAL
    }


def sources_digest(sources: Mapping[Path, bytes]) -> str:
    return digest([hashlib.sha256(source).hexdigest() for source in sources.values()])


def package_fingerprint(dataset: Mapping[str, Any], *parts: str) -> str:
    """Of the shared code, and of these files and folders within the package.

    The table reader counts only where it runs, so a change to it leaves public data's runs valid.
    """
    return _code_digest((*parts, TABLE_READER) if "path" in dataset else parts)


@cache
def _code_digest(parts: tuple[str, ...]) -> str:
    paths = [PACKAGE_DIR / part for part in (*_SHARED_CODE, *parts)]
    files = [
        file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])
    ]
    if TABLE_READER not in parts:
        files = [file for file in files if not file.is_relative_to(PACKAGE_DIR / TABLE_READER)]
    return sources_digest({file: file.read_bytes() for file in files})


def file_digest(path: Path) -> str:
    """A sweep reads a large file once. A small one is reread, as a quick edit may keep its time."""
    if path.is_dir():
        parts = sorted(part for part in path.rglob("*") if part.is_file())
        return digest([[str(part.relative_to(path)), file_digest(part)] for part in parts])
    stat = path.stat()
    if stat.st_size < _LARGE_FILE:
        return _content_digest.__wrapped__(path)
    return _content_digest(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@cache
def _content_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
