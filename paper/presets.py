"""The study's choices as Hydra configs: `experiment=tuned` and `experiment=best`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from ccfexp.files import write_text
from ccfexp.runner.overrides import CONF_DIR, options_of
from paper.design import Design, Run

_FALLBACK = "ml100k"
# The part of the study that tunes each `dataset=` choice: the one with the same validation rows.
# The study's Coat validates on rows that plain Coat tests on, so it must not tune plain Coat.
TUNED_BY = {
    "ml100k": "ml100k",
    "coat": "coat_paper",
    "coat_paper": "coat_paper",
    "coat_randomized": "coat",
}


def presets(designs: Mapping[str, Design]) -> dict[Path, str]:
    """The text of each file, by its path under conf/preset/."""
    by_choice = {choice: designs[name] for choice, name in TUNED_BY.items()}
    return dict([*_tuned(by_choice), *_best(by_choice)])


def write_presets(designs: Mapping[str, Design]) -> None:
    for path, text in presets(designs).items():
        write_text(CONF_DIR / "preset" / path, text)


def _tuned(designs: Mapping[str, Design]) -> Iterator[tuple[Path, str]]:
    for name, design in designs.items():
        for model in design.models:
            original, *others = design.table_rows(model)
            yield Path(f"tuned/{name}/{model}.yaml"), _text("_global_", _base(original), name)
            for row in others:
                path = Path(f"tuned/{name}/{model}/{row.framework}.yaml")
                yield path, _text("framework", _nested(row)["framework"], name)


def _best(designs: Mapping[str, Design]) -> Iterator[tuple[Path, str]]:
    """Hydra has no fallback between files, so a pair outside the study gets a copy."""
    for name in options_of("dataset"):
        for model in designs[_FALLBACK].protocol.seeds:
            origin = name if name in designs and designs[name].best(model) else _FALLBACK
            row = designs[origin].best(model)
            assert row is not None
            framework = {"defaults": [f"/framework/{row.framework}@_here_", "_self_"]}
            framework |= _nested(row).get("framework", {})
            yield Path(f"best/{name}/{model}.yaml"), _text("_global_", _base(row), origin)
            path = Path(f"best/{name}/{model}/best.yaml")
            yield path, _text("framework", framework, origin)


def _nested(row: Run) -> Any:
    return OmegaConf.to_container(OmegaConf.from_dotlist(row.settings.split()))


def _base(row: Run) -> dict[str, Any]:
    return {key: value for key, value in _nested(row).items() if key != "framework"}


def _text(package: str, settings: dict[str, Any], dataset: str) -> str:
    origin = f"Chosen on {dataset}'s validation data by `make paper`."
    return f"# @package {package}\n# {origin}\n{OmegaConf.to_yaml(settings)}"
