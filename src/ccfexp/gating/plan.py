"""From a composed config to a gating job."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from ccfexp.gating.log import GatingSource
from ccfexp.gating.objectives import Naive
from ccfexp.gating.settings import GatingSettings
from ccfexp.runner.components import Component, resolve_component
from ccfexp.runner.identity import TABLE_READER
from ccfexp.runner.job import Job, Workspace
from ccfexp.runner.planning import DataChoice, choose_data, make_job
from ccfexp.runner.validation import check_fields

KIND = "gating"
_NAIVE = {"name": "naive", "_target_": "ccfexp.gating.objectives.Naive"}


@dataclass(frozen=True)
class GatingExperiment:
    settings: GatingSettings
    data: DataChoice
    objective: Component

    def naive_job(self) -> Job | None:
        """The run that gains are measured against, unless this is it."""
        if self.objective.cls is Naive:
            return None
        return plan(asdict(replace(self.settings, objective=_NAIVE)))


def plan(config: dict[str, Any]) -> Job:
    settings = check_fields(GatingSettings, config)
    objective = resolve_component(settings.objective, "objective", Naive)
    data = choose_data(settings.dataset, GatingSource, settings.data_path)
    settings = replace(settings, dataset=data.config(), objective=objective.config())
    return make_job(
        KIND,
        settings,
        data,
        components={"objective": objective},
        code=("gating", TABLE_READER),
        monitor=settings.evaluation.goal,
        experiment=GatingExperiment(settings, data, objective),
        work=_work,
    )


def _work(experiment: GatingExperiment, workspace: Workspace) -> dict[str, Any]:
    from ccfexp.gating.experiment import train_and_test

    return train_and_test(experiment, workspace)
