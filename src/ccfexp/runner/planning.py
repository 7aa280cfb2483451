"""The steps of planning that every kind of experiment shares."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ccfexp.errors import DataError
from ccfexp.runner.components import Component, load_component, settings_of
from ccfexp.runner.identity import (
    Fingerprints,
    deciding_settings,
    digest,
    file_digest,
    package_fingerprint,
    sources_digest,
)
from ccfexp.runner.job import Job, Workspace
from ccfexp.runner.settings import RunSettings
from ccfexp.runner.validation import check_fields


@dataclass(frozen=True)
class DataChoice:
    """A validated `dataset` section, with the files that it reads."""

    component: Component
    source: Any
    files: dict[str, Path]
    paths: dict[str, Path]  # the settings that name a file

    def config(self) -> dict[str, Any]:
        """With every default filled in."""
        return (
            self.component.config()
            | asdict(self.source)
            | {key: str(path) for key, path in self.paths.items()}
        )

    def fingerprint(self) -> str:
        """A file counts by its content, not its path, and a user's class by its code."""
        unlisted = {k: v for k, v in self.paths.items() if v not in self.files.values()}
        contents = [{k: file_digest(v) for k, v in part.items()} for part in (self.files, unlisted)]
        settings = {k: v for k, v in self.config().items() if k not in (*self.paths, "_target_")}
        code = [self.component.cls.__name__, sources_digest(self.component.sources)]
        return digest([contents, settings, code])


def choose_data(section: dict[str, Any], base: type, data_dir: Path) -> DataChoice:
    component = load_component(section, "dataset", base)
    owner = f"dataset={component.name}"
    source: Any = check_fields(component.cls, settings_of(section), "dataset", owner)
    files = {name: Path(path).resolve() for name, path in source.files(data_dir).items()}
    paths = {
        key: path
        for key, value in vars(source).items()
        if value and isinstance(value, str | Path)
        for path in [Path(value).expanduser().resolve()]
        # A user's class may well read a file that it does not list.
        if path in files.values() or (component.sources and os.path.isfile(path))  # noqa: PTH113
    }
    return DataChoice(component, source, files, paths)


def make_job(
    kind: str,
    settings: RunSettings,
    data: DataChoice,
    *,
    components: Mapping[str, Component],
    code: tuple[str, ...],
    monitor: str,
    experiment: Any,
    work: Callable[[Any, Workspace], dict[str, Any]],
) -> Job:
    """`code` lists the parts of the package that this kind's results depend on."""
    config = asdict(settings)
    source = data.fingerprint()
    hashes = {"package": package_fingerprint(config["dataset"], *code)}
    hashes |= {
        key: sources_digest(part.sources) for key, part in components.items() if part.sources
    }
    classes = [part.cls.__name__ for part in components.values()]

    def work_on_unchanged_data(experiment: Any, workspace: Workspace) -> dict[str, Any]:
        """A sweep plans its jobs long before it runs the last of them."""
        if data.fingerprint() != source:
            raise DataError("The data changed after the command started. Repeat the command.")
        return work(experiment, workspace)

    return Job(
        kind=kind,
        names=(config["dataset"]["name"], *(part.name for part in components.values())),
        config=config,
        settings=settings,
        fingerprints=Fingerprints(
            settings=digest([deciding_settings(config), classes]),
            data=digest([source, settings.data_seed]),
            code=digest(hashes),
        ),
        experiment=experiment,
        work=work_on_unchanged_data,
        record={"code": hashes, "source": source, "monitor": monitor},
    )
