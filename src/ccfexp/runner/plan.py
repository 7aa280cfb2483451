"""From a composed config to a recommendation job, with every setting checked before data loads."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from ccfexp.data.source import Source
from ccfexp.errors import SettingError
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.frameworks.settings import LossSettings, TrainingSettings
from ccfexp.runner.components import Component, load_component, resolve_component
from ccfexp.runner.job import Job, Workspace
from ccfexp.runner.planning import DataChoice, choose_data, make_job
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
    data: DataChoice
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
    source = load_component(config["dataset"], "dataset", Source).cls
    if isinstance(training := config["training"], dict) and training.get("monitor") is None:
        config = config | {"training": training | {"monitor": source.monitor}}  # type: ignore[attr-defined]
    settings = check_fields(Settings, config)
    if settings.training.monitor not in (keys := settings.evaluation.ranking_keys()):
        raise SettingError(
            f"training.monitor={settings.training.monitor} is not measured; "
            f"choose from {', '.join(keys)}."
        )
    model, framework = resolve_method(config)
    data = choose_data(settings.dataset, Source, settings.data_path)
    settings = replace(
        settings, dataset=data.config(), model=model.config(), framework=framework.config()
    )
    return make_job(
        KIND,
        settings,
        data,
        components={"model": model, "framework": framework},
        code=("models", "frameworks", "evaluation", "runner/experiment.py", "runner/reloading.py"),
        monitor=settings.training.monitor,
        experiment=Experiment(settings, data, model, framework),
        work=_work,
    )


def _work(experiment: Experiment, workspace: Workspace) -> dict[str, Any]:
    from ccfexp.runner.experiment import train_and_test

    return train_and_test(experiment, workspace)[1]
