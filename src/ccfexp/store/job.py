"""A job: one run as planned, with every setting checked and its identity fixed."""

import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from ccfexp.config.code import code_digest
from ccfexp.config.components import Component
from ccfexp.config.data_choice import DataChoice
from ccfexp.config.settings import RunSettings
from ccfexp.store.folder import RunFolder
from ccfexp.store.identity import data_fingerprint, deciding_settings, digest

S = TypeVar("S", bound=RunSettings)


@dataclass(frozen=True)
class Kind:
    """A kind of experiment, as the shared code needs to know it."""

    name: str
    titled_by: tuple[str, ...]  # the sections that name a run; the last is its method
    baseline: str  # the method that the others are compared with


@dataclass(frozen=True)
class Job(Generic[S]):
    kind: Kind
    settings: S
    data: DataChoice
    components: dict[str, Component]
    core: tuple[str, ...]  # the modules that make the result, whichever the components
    monitor: str
    overrides: tuple[str, ...] = ()  # in a sweep, the settings that it was composed from
    details: tuple[str, ...] = ()  # those of them that its label shows
    source: str = ""  # the data's fingerprint when the job was planned

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", self.source or data_fingerprint(self.data))

    def with_component(self, component: Component) -> "Job[S]":
        return replace(self, components=self.components | {component.slot.key: component})

    @cached_property
    def config(self) -> dict[str, Any]:
        """With every default filled in."""
        sections = {"dataset": self.data.component, **self.components}
        return asdict(self.settings) | {key: part.config() for key, part in sections.items()}

    @cached_property
    def code(self) -> dict[str, str]:
        """Runs can be compared if they share `package`, so a new component leaves others valid."""
        shared = digest([code_digest(self.core), self.data.component.code()])
        return {"package": shared, **{key: part.code() for key, part in self.components.items()}}

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {
            "settings": digest(deciding_settings(self.config)),
            "data": digest([self.source, self.settings.data_seed]),
            "code": digest(self.code),
        }

    @property
    def identity(self) -> str:
        return digest(self.fingerprints)

    @property
    def names(self) -> list[str]:
        return [self.config[key]["name"] for key in ("dataset", *self.kind.titled_by)]

    @property
    def label(self) -> str:
        return " ".join([*self.names, f"seed {self.settings.seed}", *self.details])

    @property
    def folder(self) -> RunFolder:
        dataset, *method = (re.sub(r"\W", "_", name)[:60] for name in self.names)
        name = "-".join([*method, f"seed{self.settings.seed}", self.identity])
        return RunFolder(self.settings.runs_path / dataset / name)
