"""A finished recommendation run, opened from its folder."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ccfexp.caveats import caveats_of
from ccfexp.config.components import Component, Slot, require_trust, resolve
from ccfexp.data.dataset import Dataset
from ccfexp.data.storage import load_dataset
from ccfexp.errors import DataError, RunError, SettingError
from ccfexp.limits import require_memory
from ccfexp.recsys.planning import DATA, FRAMEWORK, KIND, MODEL
from ccfexp.store.folder import PER_USER, RunFolder
from ccfexp.store.identity import sources_digest

if TYPE_CHECKING:
    from ccfexp.frameworks.base import Framework

_BYTES_PER_RECOMMENDATION = 100


class Run:
    """`result` is the run's result.json. Everything else is read when first needed."""

    def __init__(
        self,
        folder: str | Path,
        trust_code: bool = False,
        components: dict[str, Component] | None = None,
    ) -> None:
        """`components` come from a caller who has just asked for this run."""
        self._trust_code = trust_code
        self._components = components
        self._folder = RunFolder(Path(folder).expanduser().resolve())
        self.result: dict[str, Any] = self._folder.finished_result(KIND.name)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def caveats(self) -> list[str]:
        """What limits this run's result."""
        return caveats_of(self.result)

    def epochs(self) -> pd.DataFrame:
        return pd.DataFrame(self._folder.read_epochs())

    def per_user(self) -> pd.DataFrame:
        with self._folder.reading(PER_USER) as path:
            return pd.read_parquet(path)

    def test_targets(self) -> pd.DataFrame:
        """The held-out likes that the test metrics look for."""
        data, targets = self.dataset, self.dataset.test.targets
        return pd.DataFrame(
            {"user": data.user_ids[targets.rows], "item": data.item_ids[targets.values]}
        )

    def recommend(
        self,
        k: int = 10,
        users: Iterable[object] | None = None,
        hide_seen: bool | None = None,
        as_of: Literal["latest", "test"] = "latest",
    ) -> pd.DataFrame:
        """The columns user, item, rank and score. `as_of="test"` leaves the test rows unseen."""
        if users is None:
            sizes = self.dataset.sizes
            size = sizes.n_users * min(k, sizes.n_items) * _BYTES_PER_RECOMMENDATION
            require_memory(size, "This DataFrame", "python -m ccfexp.recommend writes it in parts.")
        return pd.concat(self.recommend_in_parts(k, users, hide_seen, as_of), ignore_index=True)

    def recommend_in_parts(
        self, k: int, users: Iterable[object] | None, hide_seen: bool | None, as_of: str
    ) -> Iterator[pd.DataFrame]:
        if k < 1 or as_of not in ("latest", "test"):
            raise SettingError("k must be at least 1, and as_of must be 'latest' or 'test'.")
        data, rows = self.dataset, self._rows_of(users)
        from ccfexp.evaluation.evaluator import Evaluator

        ends = data.test.history_end if as_of == "test" else data.log.offsets[1:]
        log = replace(data.log, hides=None) if hide_seen else data.log
        log = log if as_of == "test" else log.in_time_order()
        evaluator = Evaluator(log, ends, data.sizes.n_items, self.module.model.history_length)
        for chunk, items, scores in evaluator.top_items(
            self.module.rank_scores, rows, k, hide_seen is not False
        ):
            owners, places = (items >= 0).nonzero()
            yield pd.DataFrame(
                {
                    "user": data.user_ids[chunk[owners]],
                    "item": data.item_ids[items[owners, places]],
                    "rank": places + 1,
                    "score": scores[owners, places],
                }
            )

    @cached_property
    def dataset(self) -> Dataset:
        with self._folder.reading(DATA) as path:
            return load_dataset(path)

    @cached_property
    def module(self) -> "Framework":
        from ccfexp.recsys.reloading import Recipe

        components = self._components or {s.key: self._component(s) for s in (MODEL, FRAMEWORK)}
        return Recipe(components, self.result["config"], self.dataset).load(self._folder)

    def _component(self, slot: Slot) -> Component:
        """A user's class comes from its own place while that is unchanged, else from the copy."""
        section, own = self.result["config"][slot.key], self.result["own_code"].get(slot.key)
        require_trust(section, self._trust_code)
        if not (own and self._trust_code):
            return resolve(section, slot)
        for target in (section["_target_"], f"{self.path}/{own['copy']}"):
            with suppress(SettingError):
                found = resolve(section | {"_target_": target}, slot)
                if sources_digest(found.sources) == own["digest"]:
                    return found
        raise RunError(
            f"The code of {slot.key} {section['name']} has changed since this run. Restore it from "
            f"{self.path / 'code' / slot.key}."
        )

    def _rows_of(self, users: Iterable[object] | None) -> np.ndarray:
        known = self.dataset.user_ids
        if users is None:
            return np.arange(len(known))
        wanted = pd.Index(
            [str(users)] if isinstance(users, str | int) else map(str, users)
        ).unique()
        if wanted.empty:
            raise SettingError("The list of users is empty.")
        rows = known.get_indexer(wanted)
        if len(unknown := wanted[rows < 0]):
            more = f" and {len(unknown) - 10:,} more" if len(unknown) > 10 else ""
            raise DataError(
                f"The run does not know the users {unknown[:10].tolist()}{more}. "
                f"Its ids look like {known[0]!r}."
            )
        return np.asarray(rows)
