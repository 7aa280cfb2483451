"""A finished gating run, opened from its folder."""

import json
import logging
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ccfexp.caveats import caveats_of
from ccfexp.config.components import require_trust, resolve
from ccfexp.config.validation import check_fields
from ccfexp.errors import SettingError
from ccfexp.gating.effect_model import EffectModel
from ccfexp.gating.features import Encoder, read_features
from ccfexp.gating.objectives import Effect, Naive
from ccfexp.gating.planning import DECISIONS, EFFECT_MODEL, ENCODER, KIND, OBJECTIVE
from ccfexp.gating.policy import Cutoff, decision_table
from ccfexp.gating.settings import GatingSettings
from ccfexp.gating.sources.file import COST, ID, read_cost, read_ids
from ccfexp.store.folder import WEIGHTS, RunFolder
from ccfexp.tables.columns import Role
from ccfexp.tables.loading import TableSource
from ccfexp.tables.settings import Spelling
from ccfexp.tables.table import InputTable

if TYPE_CHECKING:
    from ccfexp.gating.gate import Gate

_log = logging.getLogger(__name__)
_OVERSPENT = 1.2  # times the run's budget


class GatingRun:
    def __init__(self, folder: str | Path, trust_code: bool = False) -> None:
        self._trust_code = trust_code
        self.folder = RunFolder(Path(folder).expanduser().resolve())
        self.result: dict[str, Any] = self.folder.finished_result(KIND.name)
        with self.folder.reading(ENCODER) as path:
            self._encoder = Encoder(**json.loads(path.read_text("utf-8")))

    def __repr__(self) -> str:
        return f"GatingRun({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def caveats(self) -> list[str]:
        return caveats_of(self.result)

    def decisions(self) -> pd.DataFrame:
        """Those for the log's own users."""
        with self.folder.reading(DECISIONS) as path:
            return pd.read_csv(path, dtype={"user": str}, keep_default_na=False)

    def decide(
        self, users: TableSource, budget: float | None = None, spelling: Spelling | None = None
    ) -> pd.DataFrame:
        """Whom to show. Each user is judged alone, by the score at which the run's budget ran out.

        A `budget` is instead a ceiling on this table: a share of the cost of showing all of it.
        """
        if budget is not None and not 0 < budget <= 1:
            raise SettingError(f"budget={budget} must be above 0 and at most 1.")
        ids, features, stated = self._read(users, spelling or Spelling())
        scores, details = self._score(features, stated)
        cost = np.ones(len(ids)) if stated is None else stated
        if budget is None and self.result["cutoff"]:
            cutoff = Cutoff(**self.result["cutoff"])
        else:
            cutoff = Cutoff.of(scores, ids, cost, budget or self.result["budget"])
        shown = self.objective.pays(scores) & cutoff.admits(scores, ids) & (not self.result["harm"])
        if self.result["harm"]:
            _log.warning("%s", self.result["harm"])
        elif (
            budget is None
            and (used := cost[shown].sum() / cost.sum()) > _OVERSPENT * self.result["budget"]
        ):
            _log.warning(
                "These users score higher than the logged ones, so showing takes %.0f%% of their "
                "cost. For a ceiling on this table, set budget.",
                100 * used,
            )
        return decision_table(ids, scores, shown, details)

    @cached_property
    def objective(self) -> Naive:
        settings = check_fields(GatingSettings, self.result["config"])
        require_trust(settings.objective, self._trust_code)
        return resolve(settings.objective, OBJECTIVE).build(settings)

    @cached_property
    def gate(self) -> "Gate":
        import torch

        from ccfexp.gating.gate import Gate

        with torch.random.fork_rng(devices=[]):
            gate = Gate(self._encoder.width, self.objective)
        with self.folder.reading(WEIGHTS) as path:
            gate.load_state_dict(torch.load(path, weights_only=True))
        return gate.eval()

    def _read(
        self, users: TableSource, spelling: Spelling
    ) -> tuple[pd.Index, np.ndarray, np.ndarray | None]:
        """Ids, features, and costs if the table has them."""
        encoder, columns = self._encoder, self.result["config"]["dataset"].get("columns", {})
        names = [*encoder.numbers, *encoder.categories]
        notes: list[str] = []
        roles = [role.preferring(columns.get(role.name)) for role in (ID, COST)]
        roles += [Role(f"feature {name}", ()).named(name, "") for name in names]
        table = InputTable(users, roles, spelling, "", notes)
        table.positions = {k: v for k, v in table.positions.items() if k in (ID.name, COST.name)}
        ids, features = read_ids(table), read_features(table, names, encoder.numbers)
        if not (costed := COST.name in table.positions):
            notes.append("There is no cost column, so every user costs the same.")
        for note in notes:
            _log.info("%s", note)
        for note in encoder.check_known(features):
            _log.warning("%s", note)
        return ids, encoder.encode(features), read_cost(table) if costed else None

    def _score(
        self, features: np.ndarray, cost: np.ndarray | None
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        if not isinstance(self.objective, Effect):
            return self.gate.serve(features)
        with self.folder.reading(EFFECT_MODEL) as path:
            model = EffectModel(**json.loads(path.read_text("utf-8")))
        return self.objective.serve(model, features, cost)
