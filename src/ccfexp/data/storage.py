"""Prepared data on disk: plain arrays and JSON, never pickles."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from ccfexp.caveats import Caveat, caveats_among
from ccfexp.data.dataset import Dataset, Holdout, Log, Truth
from ccfexp.data.ragged import Ragged
from ccfexp.files import atomic_path, clear_leftovers, is_intact


def cached_dataset(path: Path, make: Callable[[], Dataset]) -> Dataset:
    """Made at most once, however many processes ask; and again if the file is damaged."""
    path.parent.mkdir(parents=True, exist_ok=True)
    clear_leftovers(path.parent)
    with FileLock(path.with_suffix(".lock")):
        if not is_intact(path):
            save_dataset(make(), path)
    return load_dataset(path)


def save_dataset(dataset: Dataset, path: Path) -> None:
    text = {
        "user_ids": dataset.user_ids.tolist(),
        "item_ids": dataset.item_ids.tolist(),
        "attributes": list(dataset.groups),
        "group_labels": dataset.group_labels,
        "notes": dataset.notes,
        "caveats": caveats_among(dataset.notes),
    }
    arrays: dict[str, Any] = {
        "text": np.frombuffer(json.dumps(text).encode(), np.uint8),
        "train_end": dataset.train_end,
        "groups": np.array(list(dataset.groups.values())),
        **_fields("log", dataset.log),
        **_fields("truth", dataset.truth),
    }
    for name, holdout in (("valid", dataset.valid), ("test", dataset.test)):
        arrays[f"{name}.history_end"] = holdout.history_end
        arrays |= _fields(f"{name}.targets", holdout.targets)
        arrays |= _fields(f"{name}.negatives", holdout.negatives)
    with atomic_path(path) as scratch:
        np.savez(scratch, **arrays)


def load_dataset(path: Path) -> Dataset:
    with np.load(path) as stored:

        def fields(prefix: str) -> dict[str, Any]:
            names = [name for name in stored if name.startswith(f"{prefix}.")]
            return {name.rpartition(".")[2]: stored[name] for name in names}

        def holdout(name: str) -> Holdout:
            return Holdout(
                stored[f"{name}.history_end"],
                Ragged(**fields(f"{name}.targets")),
                Ragged(**fields(f"{name}.negatives")),
            )

        text = json.loads(stored["text"].tobytes())
        truth = fields("truth")
        return Dataset(
            user_ids=pd.Index(text["user_ids"]),
            item_ids=pd.Index(text["item_ids"]),
            log=Log(**fields("log")),
            train_end=stored["train_end"],
            valid=holdout("valid"),
            test=holdout("test"),
            groups=dict(zip(text["attributes"], stored["groups"], strict=True)),
            truth=Truth(**truth) if truth else None,
            notes=[Caveat(n) if n in text.get("caveats", ()) else n for n in text["notes"]],
            group_labels=text.get("group_labels", {}),
        )


def _fields(prefix: str, record: object | None) -> dict[str, np.ndarray]:
    if record is None:
        return {}
    return {f"{prefix}.{name}": value for name, value in vars(record).items() if value is not None}
