"""Writing files so that a kill never leaves half of one, and noticing those that are damaged."""

import json
import os
import platform
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

# Only on this machine can a scratch file's process be looked up.
_SCRATCH = f".partial-{zlib.crc32(platform.node().encode()):08x}-"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    clear_leftovers(path.parent)
    # The suffix stays last, because writers choose their format from it.
    scratch = path.with_name(f"{_SCRATCH}{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def clear_leftovers(folder: Path) -> None:
    """Remove the scratch files of processes that have died."""
    for scratch in folder.glob(f"{_SCRATCH}*"):
        owner = re.match(r"\d+", scratch.name.removeprefix(_SCRATCH))
        if owner and not psutil.pid_exists(int(owner[0])):
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def is_intact(path: Path) -> bool:
    """The files of torch and numpy are zip archives, with a checksum for each member."""
    try:
        if path.suffix == ".json":
            return json.loads(path.read_bytes()) is not None
        if path.suffix == ".parquet":
            return len(content := path.read_bytes()) > 8 and content[:4] == content[-4:] == b"PAR1"
        with zipfile.ZipFile(path) as archive:
            return bool(archive.namelist()) and archive.testzip() is None
    except Exception:  # what a damaged file raises depends on where it is damaged
        return False
