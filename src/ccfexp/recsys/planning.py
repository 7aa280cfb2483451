"""From a composed config to a job. It imports torch only for a run that has yet to be made."""

from dataclasses import dataclass
from typing import Any

from ccfexp.config.components import Component, Slot, find, resolve
from ccfexp.config.data_choice import choose_data
from ccfexp.config.settings import RunSettings
from ccfexp.config.validation import check_fields
from ccfexp.errors import SettingError
from ccfexp.evaluation import metrics
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.frameworks.settings import TrainingSettings
from ccfexp.store.folder import RESULT
from ccfexp.store.job import Job, Kind

KIND = Kind("recommendation", titled_by=("model", "framework"), baseline="original")
DATASET = Slot("dataset", "ccfexp.data.source.Source", 0)
MODEL = Slot("model", "ccfexp.models.base.Recommender", 1)
FRAMEWORK = Slot("framework", "ccfexp.frameworks.base.Framework", 1)
LOSS = Slot("loss", None, 0)
ORIGINAL = resolve({"name": KIND.baseline, "_target_": FRAMEWORK.base}, FRAMEWORK)
DATA, PARADOX_CURVE = "data.npz", "paradox_curve.parquet"


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings):
    dataset: dict[str, Any]
    model: dict[str, Any]
    framework: dict[str, Any]
    loss: dict[str, Any]
    training: TrainingSettings
    evaluation: EvaluationSettings


def plan(config: dict[str, Any]) -> Job[Settings]:
    if isinstance(training := config["training"], dict) and training.get("monitor") is None:
        usual = find(config["dataset"], DATASET).cls.usual_monitor(config["dataset"].get("split"))
        config = config | {"training": training | {"monitor": usual}}
    settings = check_fields(Settings, config)
    keys = [*settings.evaluation.ranking_keys(), *settings.evaluation.thorough_keys()]
    if (monitor := settings.training.monitor) not in keys:
        raise SettingError(
            f"training.monitor={monitor} cannot choose an epoch; choose from {', '.join(keys)}."
        )
    components = {slot.key: resolve(config[slot.key], slot) for slot in (MODEL, FRAMEWORK, LOSS)}
    data = choose_data(settings.dataset, DATASET, settings.data_path)
    core = ("ccfexp.recsys.experiment", f"ccfexp.data.splits.{data.source.split}", *metrics.MODULES)
    job = Job(KIND, settings, data, components, core, monitor)
    if not (job.folder / RESULT).exists():
        _refuse_senseless(**components)
    return job


def _refuse_senseless(model: Component, framework: Component, loss: Component) -> None:
    if reason := framework.cls.refusal(model.cls, loss.cls):
        raise SettingError(
            f"framework={framework.name} does not go with model={model.name} and "
            f"loss={loss.name}: {reason}."
        )
