"""From a composed config to a gating job."""

from typing import Any

from ccfexp.config.components import Slot, resolve
from ccfexp.config.data_choice import choose_data
from ccfexp.config.validation import check_fields
from ccfexp.gating.settings import GatingSettings
from ccfexp.store.job import Job, Kind

KIND = Kind("gating", titled_by=("objective",), baseline="naive")
DATASET = Slot("dataset", "ccfexp.gating.log.GatingSource", 0)
OBJECTIVE = Slot("objective", "ccfexp.gating.objectives.Naive", 1)
NAIVE = resolve({"name": KIND.baseline, "_target_": OBJECTIVE.base}, OBJECTIVE)
DECISIONS, COST_CURVE, ENCODER = "decisions.csv", "cost_curve.csv", "features.json"
QINI_CURVE, EFFECT_MODEL = "qini_curve.csv", "effect.json"


def plan(config: dict[str, Any]) -> Job[GatingSettings]:
    settings = check_fields(GatingSettings, config)
    objective = {OBJECTIVE.key: resolve(settings.objective, OBJECTIVE)}
    data = choose_data(settings.dataset, DATASET, settings.data_path)
    core = ("ccfexp.gating.experiment",)
    return Job(KIND, settings, data, objective, core, settings.evaluation.goal)
