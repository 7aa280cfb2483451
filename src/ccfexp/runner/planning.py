"""The steps of planning that every kind of experiment shares."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ccfexp.errors import DataError
from ccfexp.runner.components import Component, locate, settings_of
from ccfexp.runner.identity import (
    Fingerprints,
    deciding_settings,
    digest,
    package_fingerprint,
    source_fingerprint,
    sources_digest,
)
from ccfexp.runner.job import Job, Workspace
from ccfexp.runner.settings import RunSettings
from ccfexp.runner.validation import check_fields


def check_source(section: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A `dataset` section as its source object, and with every default filled in."""
    cls = locate(section["_target_"], "dataset")
    source: Any = check_fields(cls, settings_of(section), "dataset", f"dataset={section['name']}")
    settings = {
        key: str(Path(value).expanduser().resolve()) if value and key.endswith("path") else value
        for key, value in asdict(source).items()
    }
    return source, {"name": str(section["name"]), "_target_": section["_target_"], **settings}


def make_job(
    kind: str,
    settings: RunSettings,
    files: Mapping[str, Path],
    *,
    components: Mapping[str, Component],
    code: tuple[str, ...],
    monitor: str,
    experiment: Any,
    work: Callable[[Any, Workspace], dict[str, Any]],
) -> Job:
    """`code` lists the parts of the package that this kind's results depend on."""
    config = asdict(settings)
    source = source_fingerprint(files, config["dataset"])
    hashes = {"package": package_fingerprint(config["dataset"], *code)}
    hashes |= {
        key: sources_digest(part.sources) for key, part in components.items() if part.sources
    }
    classes = [part.cls.__name__ for part in components.values()]

    def work_on_unchanged_data(experiment: Any, workspace: Workspace) -> dict[str, Any]:
        """A sweep plans its jobs long before it runs the last of them."""
        if source_fingerprint(files, config["dataset"]) != source:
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
