"""From a composed config to a gating job."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ccfexp.gating.log import GatingSource
from ccfexp.gating.objectives import Naive
from ccfexp.gating.settings import GatingSettings
from ccfexp.runner.components import Component, resolve_component
from ccfexp.runner.identity import TABLE_READER
from ccfexp.runner.job import Job, Workspace
from ccfexp.runner.planning import check_source, make_job
from ccfexp.runner.validation import check_fields

KIND = "gating"
_NAIVE = {"name": "naive", "_target_": "ccfexp.gating.objectives.Naive"}


@dataclass(frozen=True)
class GatingExperiment:
    settings: GatingSettings
    source: GatingSource
    files: dict[str, Path]
    objective: Component

    def naive_job(self) -> Job | None:
        """The run that gains are measured against, unless this is it."""
        if self.objective.cls is Naive:
            return None
        return plan(asdict(replace(self.settings, objective=_NAIVE)))


def plan(config: dict[str, Any]) -> Job:
    settings = check_fields(GatingSettings, config)
    objective = resolve_component(settings.objective, "objective", Naive)
    source, dataset = check_source(settings.dataset)
    files = source.files(settings.data_path)
    settings = replace(settings, dataset=dataset, objective=objective.config())
    return make_job(
        KIND,
        settings,
        files,
        components={"objective": objective},
        code=("gating", TABLE_READER),
        monitor=settings.evaluation.goal,
        experiment=GatingExperiment(settings, source, files, objective),
        work=_work,
    )


def _work(experiment: GatingExperiment, workspace: Workspace) -> dict[str, Any]:
    from ccfexp.gating.experiment import train_and_test

    return train_and_test(experiment, workspace)
