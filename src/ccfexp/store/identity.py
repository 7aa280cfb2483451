"""Hashes of a run's settings and data. `config.code` has those of its code."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ccfexp.config.data_choice import DataChoice
from ccfexp.config.validation import flatten

# Where things are kept and how they are shown never changes a result.
_INCIDENTAL = {
    *("dataset", "runs_dir", "data_dir", "threads", "logger"),
    *("trainer.devices", "trainer.enable_progress_bar", "evaluation.batch_size"),
}
_LARGE_FILE = 10_000_000


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def deciding_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The flat settings that can change a result, besides those in the data's fingerprint."""
    return {
        key: value
        for key, value in flatten(config).items()
        if not {key, key.partition(".")[0]} & _INCIDENTAL and key.partition(".")[2] != "_target_"
    }


def data_fingerprint(data: DataChoice) -> str:
    """A file counts by its content, not its path."""
    unlisted = {key: path for key, path in data.paths.items() if path not in data.files.values()}
    contents = [{k: _file_digest(v) for k, v in part.items()} for part in (data.files, unlisted)]
    settings = {k: v for k, v in data.component.settings.items() if k not in data.paths}
    return digest([contents, data.component.name, settings])


def sources_digest(sources: Mapping[Path, bytes]) -> str:
    return digest([hashlib.sha256(source).hexdigest() for source in sources.values()])


def _file_digest(path: Path) -> str:
    """A sweep reads a large file once. A small one is reread, as a quick edit may keep its time."""
    if path.is_dir():
        parts = sorted(part for part in path.rglob("*") if part.is_file())
        return digest([[str(part.relative_to(path)), _file_digest(part)] for part in parts])
    stat = path.stat()
    if stat.st_size < _LARGE_FILE:
        return _content_digest.__wrapped__(path)
    return _content_digest(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@cache
def _content_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
