"""From a composed config to a recommendation job, with every setting checked before data loads."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ccfexp.data.source import Source
from ccfexp.errors import SettingError
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.frameworks.settings import LossSettings, TrainingSettings
from ccfexp.runner.components import Component, resolve_component
from ccfexp.runner.job import Job, Workspace
from ccfexp.runner.planning import check_source, make_job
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

    def original_job(self) -> Job:
        """The same experiment without its framework."""
        return plan(asdict(replace(self.settings, framework=ORIGINAL)))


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
    model, framework = resolve_method(config)
    files = source.files(settings.data_path)
    settings = replace(
        settings, dataset=dataset, model=model.config(), framework=framework.config()
    )
    return make_job(
        KIND,
        settings,
        files,
        components={"model": model, "framework": framework},
        code=("models", "frameworks", "evaluation", "runner/experiment.py"),
        monitor=settings.training.monitor,
        experiment=Experiment(settings, source, files, model, framework),
        work=_work,
    )


def _work(experiment: Experiment, workspace: Workspace) -> dict[str, Any]:
    from ccfexp.runner.experiment import train_and_test

    return train_and_test(experiment, workspace)[1]
