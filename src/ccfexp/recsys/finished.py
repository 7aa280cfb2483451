"""A finished recommendation run, opened from its folder."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from ccfexp.caveats import caveats_of
from ccfexp.config.components import Component, Slot, require_trust, resolve
from ccfexp.data.dataset import Dataset
from ccfexp.data.storage import load_dataset
from ccfexp.errors import RunError, SettingError
from ccfexp.limits import require_memory
from ccfexp.recsys.audience import logged_audience, read_audience
from ccfexp.recsys.planning import DATA, FRAMEWORK, KIND, MODEL
from ccfexp.store.folder import PER_USER, RunFolder
from ccfexp.store.identity import sources_digest
from ccfexp.tables.loading import TableSource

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
        histories: TableSource | None = None,
    ) -> pd.DataFrame:
        """The columns user, item, rank and score. `as_of="test"` leaves the test rows unseen.

        With `histories`, or a user whom the run never saw, `source` says what made each list.
        """
        if users is None and histories is None:
            sizes = self.dataset.sizes
            size = sizes.n_users * min(k, sizes.n_items) * _BYTES_PER_RECOMMENDATION
            require_memory(size, "This DataFrame", "python -m ccfexp.recommend writes it in parts.")
        parts = self.recommend_in_parts(k, users, hide_seen, as_of, histories)
        return pd.concat(parts, ignore_index=True)

    def recommend_in_parts(
        self,
        k: int,
        users: Iterable[object] | None,
        hide_seen: bool | None,
        as_of: str,
        histories: TableSource | None = None,
    ) -> Iterator[pd.DataFrame]:
        if k < 1 or as_of not in ("latest", "test"):
            raise SettingError("k must be at least 1, and as_of must be 'latest' or 'test'.")
        data, wanted = self.dataset, _ids_of(users)
        if histories is None:
            audience = logged_audience(data, wanted, as_of)
        elif as_of == "test" or wanted is not None:
            raise SettingError(
                "histories gives the users and their events, so leave out users and as_of."
            )
        else:
            audience = read_audience(histories, data, self.result["config"])
        from ccfexp.recsys.serving import lists_for

        return lists_for(
            audience, data, self.module, self._load, k, hide_seen, histories is not None
        )

    @cached_property
    def dataset(self) -> Dataset:
        with self._folder.reading(DATA) as path:
            return load_dataset(path)

    @cached_property
    def module(self) -> "Framework":
        return self._load()

    def _load(self) -> "Framework":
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


def _ids_of(users: Iterable[object] | None) -> pd.Index | None:
    if users is None:
        return None
    ids = pd.Index([str(users)] if isinstance(users, str | int) else map(str, users)).unique()
    if ids.empty:
        raise SettingError("The list of users is empty.")
    return ids
