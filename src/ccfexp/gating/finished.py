"""A finished gating run, opened from its folder."""

import json
import logging
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from ccfexp.config.components import require_trust, resolve
from ccfexp.config.validation import check_fields
from ccfexp.errors import SettingError
from ccfexp.gating.estimates import Estimates
from ccfexp.gating.features import Encoder, read_features
from ccfexp.gating.gate import Gate
from ccfexp.gating.planning import ENCODER, KIND, OBJECTIVE
from ccfexp.gating.policy import decision_table, spent_by_turn
from ccfexp.gating.settings import GatingSettings
from ccfexp.gating.sources.file import COST, ID, read_cost, read_ids
from ccfexp.store.folder import WEIGHTS, RunFolder
from ccfexp.tables.columns import Role
from ccfexp.tables.loading import TableSource
from ccfexp.tables.settings import Spelling
from ccfexp.tables.table import InputTable

_log = logging.getLogger(__name__)


class GatingRun:
    def __init__(self, folder: str | Path, trust_code: bool = False) -> None:
        self._trust_code = trust_code
        self.folder = RunFolder(Path(folder).expanduser().resolve())
        self.result: dict[str, Any] = self.folder.finished_result(KIND.name)
        with self.folder.reading(ENCODER) as path:
            self._encoder = Encoder(**json.loads(path.read_text("utf-8")))

    @cached_property
    def gate(self) -> Gate:
        settings = check_fields(GatingSettings, self.result["config"])
        require_trust(settings.objective, self._trust_code)
        objective = resolve(settings.objective, OBJECTIVE).build(settings)
        with torch.random.fork_rng(devices=[]):
            gate = Gate(self._encoder.width, objective)
        with self.folder.reading(WEIGHTS) as path:
            gate.load_state_dict(torch.load(path, weights_only=True))
        return gate.eval()

    def decide(
        self, users: TableSource, budget: float | None = None, spelling: Spelling | None = None
    ) -> pd.DataFrame:
        """Score new users, and show the best until `budget`, a share of their total cost, is spent.

        The table needs the run's features. Without a cost column, every user costs the same.
        """
        if budget is not None and not 0 < budget <= 1:
            raise SettingError(f"budget={budget} must be above 0 and at most 1.")
        encoder, columns = self._encoder, self.result["config"]["dataset"].get("columns", {})
        names = [*encoder.numbers, *encoder.categories]
        notes: list[str] = []
        roles = [role.preferring(columns.get(role.name)) for role in (ID, COST)]
        roles += [Role(f"feature {name}", ()).named(name, "") for name in names]
        table = InputTable(users, roles, spelling or Spelling(), "", notes)
        table.positions = {k: v for k, v in table.positions.items() if k in (ID.name, COST.name)}
        ids = read_ids(table)
        features = torch.as_tensor(encoder.encode(read_features(table, names, encoder.numbers)))
        if COST.name not in table.positions:
            notes.append("There is no cost column, so the budget is a share of the users.")
        for note in notes:
            _log.info("%s", note)

        estimates = Estimates.of(self.gate.estimator.predict(features))
        scores = self.gate.scores(features, estimates)
        shown = spent_by_turn(scores, read_cost(table)) <= (budget or self.result["budget"])
        return decision_table(ids, scores, shown, estimates, self.gate.objective.settings.payoffs)
