"""Which jobs a comparison searches: the methods, each model's Original, and the floors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from pydantic import Field

from ccfexp.config.composition import as_override, key_of
from ccfexp.constraints import Listed, OpenShare, PositiveInt
from ccfexp.errors import SettingError
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.recsys.planning import KIND
from ccfexp.recsys.report import REPORTER
from ccfexp.report.settings import Questions
from ccfexp.store.job import Job
from ccfexp.sweeps.session import Session


@dataclass(frozen=True, kw_only=True)
class CompareSettings:
    trials: PositiveInt = 8
    repeats: Annotated[int, Field(ge=2, le=1000)] = 5
    metrics: Listed[str] = field(default_factory=list)
    margin: OpenShare = Questions.margin
    floors: bool = True
    out: str | None = "report"


OWN_KEYS = {setting.name for setting in fields(CompareSettings)}


def for_search(overrides: Sequence[str], settings: CompareSettings) -> list[str]:
    """The user's settings of a run, as those of a search."""
    keys = [key_of(override) for override in overrides]
    if "search" in keys or "search.trials" in keys:
        raise SettingError("A comparison always searches. Set the number of trials with trials=N.")
    if not {"framework", "framework._target_"} & set(keys):
        raise SettingError("Name the frameworks to judge, as in framework=ips,mine.py:Mine.")
    added = ["search=optuna", f"search.trials={settings.trials}"]
    usual = EvaluationSettings()
    first = settings.metrics[0] if settings.metrics else None
    if first in (*usual.ranking_keys(), *usual.thorough_keys()) and "training.monitor" not in keys:
        added.append(as_override("training.monitor", first))  # methods are tuned for what is judged
    return [*overrides, *added]


@dataclass
class Design:
    methods: list[Job[Any]]
    originals: list[Job[Any]]
    floors: list[Job[Any]]

    @property
    def jobs(self) -> list[Job[Any]]:
        return list(
            {j.identity: j for j in (*self.originals, *self.methods, *self.floors)}.values()
        )


def design(session: Session, floors: bool) -> Design:
    def jobs(*choices: str, without: tuple[str, ...]) -> list[Job[Any]]:
        kept = [
            a
            for a in session.arguments
            if key_of(a).split(".")[0] not in without or key_of(a) == "training.monitor"
        ]
        return session.jobs([*kept, *choices])

    asked = session.jobs()
    if others := sorted(session.grid.swept - set(KIND.titled_by)):
        raise SettingError(
            f"{others[0]} has several values, which only model and framework may have. Use "
            "repeats=N for seeds, and search.space for a setting."
        )
    methods = [job for job in asked if job.names[-1] != KIND.baseline]
    if not methods:
        raise SettingError("Name a framework besides the Original, which is always compared.")
    found = Design(methods, jobs(f"framework={KIND.baseline}", without=("framework",)), [])
    if floors:
        found.floors += jobs(f"framework={REPORTER.floor_method}", without=("framework",))
        plain = ("framework", "model", "loss", "training")
        found.floors += jobs(f"model={','.join(REPORTER.floor_models)}", without=plain)
    return found
