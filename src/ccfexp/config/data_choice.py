"""A validated `dataset` section, with the files that it reads."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ccfexp.config.components import Component, Slot, resolve


@dataclass(frozen=True)
class DataChoice:
    component: Component
    source: Any
    files: dict[str, Path]
    paths: dict[str, Path]  # the settings that name a file


def choose_data(section: Mapping[str, Any], slot: Slot, data_dir: Path) -> DataChoice:
    component = resolve(section, slot)
    source = component.build()
    files = {name: Path(path).resolve() for name, path in source.files(data_dir).items()}
    paths = {
        key: path
        for key, value in component.settings.items()
        if value and isinstance(value, str | Path)
        for path in [Path(value).expanduser().resolve()]
        # A user's class may well read a file that it does not list.
        if path in files.values() or (component.own and os.path.isfile(path))  # noqa: PTH113
    }
    settings = asdict(source) | {key: str(path) for key, path in paths.items()}
    return DataChoice(replace(component, settings=settings), source, files, paths)
