"""From a composed config to a recommendation job, with every setting checked before data loads."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ccfexp.data.source import Source
from ccfexp.errors import SettingError
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.frameworks.settings import LossSettings, TrainingSettings
from ccfexp.runner.components import Component, locate, resolve_component, settings_of
from ccfexp.runner.identity import (
    Fingerprints,
    deciding_settings,
    digest,
    files_digest,
    package_fingerprint,
    source_fingerprint,
)
from ccfexp.runner.job import Job, Workspace
from ccfexp.runner.settings import RunSettings
from ccfexp.runner.validation import check_fields

KIND = "recommendation"
ORIGINAL = {"name": "original", "_target_": "ccfexp.frameworks.base.Framework"}


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings):
    dataset: dict[str, Any]
    model: dict[str, Any]
    framework: dict[str, Any]
    loss: LossSettings
    training: TrainingSettings
    evaluation: EvaluationSettings


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    source: Source
    files: dict[str, Path]
    model: Component
    framework: Component
    data_fingerprint: str

    def original_job(self) -> Job:
        """The same experiment without its framework."""
        return plan(asdict(replace(self.settings, framework=ORIGINAL)))


def check_source(section: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A `dataset` section as its source object, and with every default filled in."""
    cls = locate(section["_target_"], "dataset")
    source: Any = check_fields(cls, settings_of(section), "dataset", f"dataset={section['name']}")
    settings = {
        key: str(Path(value).expanduser().resolve()) if value and key.endswith("path") else value
        for key, value in asdict(source).items()
    }
    return source, {"name": str(section["name"]), "_target_": section["_target_"], **settings}


def resolve_method(config: dict[str, Any]) -> tuple[Component, Component]:
    from ccfexp.models.base import Recommender

    model = resolve_component(config["model"], "model", Recommender)
    from ccfexp.frameworks.base import Framework

    framework = resolve_component(config["framework"], "framework", Framework)
    if not model.cls.learns and framework.cls is not Framework:  # type: ignore[attr-defined]
        raise SettingError(
            f"model={model.name} has nothing to train, so framework={framework.name} cannot act "
            "on it. Use framework=original."
        )
    return model, framework


def plan(config: dict[str, Any]) -> Job:
    settings = check_fields(Settings, config)
    if settings.training.monitor not in (keys := settings.evaluation.ranking_keys()):
        raise SettingError(
            f"training.monitor={settings.training.monitor} is not measured; "
            f"choose from {', '.join(keys)}."
        )
    source, dataset = check_source(settings.dataset)
    files = source.files(settings.data_path)
    model, framework = resolve_method(config)
    settings = replace(
        settings, dataset=dataset, model=model.config(), framework=framework.config()
    )
    config = asdict(settings)

    package = package_fingerprint("models", "frameworks", "evaluation", "runner/experiment.py")
    parts = {"model": model, "framework": framework}
    code = {"package": package} | {k: files_digest(v.files) for k, v in parts.items() if v.files}
    source_hash = source_fingerprint(files, dataset)
    fingerprints = Fingerprints(
        settings=digest([deciding_settings(config), model.cls.__name__, framework.cls.__name__]),
        data=digest([source_hash, settings.data_seed]),
        code=digest(code),
    )
    experiment = Experiment(settings, source, files, model, framework, fingerprints.data)
    return Job(
        kind=KIND,
        names=(dataset["name"], model.name, framework.name),
        config=config,
        settings=settings,
        fingerprints=fingerprints,
        experiment=experiment,
        work=_work,
        record={"code": code, "source": source_hash, "monitor": settings.training.monitor},
    )


def _work(experiment: Experiment, workspace: Workspace) -> dict[str, Any]:
    from ccfexp.runner.experiment import train_and_test

    return train_and_test(experiment, workspace)[1]
