"""The study's choices as the table behind `experiment=tuned` and `experiment=best`."""

from collections.abc import Mapping

from ccfexp.config.presets import ANY_OTHER
from paper.design import Design

_FALLBACK = "ml100k"
# The part of the study that tunes each `dataset=` choice: the one with the same validation rows.
# The study's Coat validates on rows that plain Coat tests on, so it must not tune plain Coat.
TUNED_BY = {
    "ml100k": "ml100k",
    "coat": "coat_paper",
    "coat_paper": "coat_paper",
    "coat_randomized": "coat",
}


def presets(designs: Mapping[str, Design]) -> str:
    """The text of conf/presets.csv."""
    chosen = {choice: designs[name] for choice, name in TUNED_BY.items()}
    rows = [
        ("tuned", name, row)
        for name, design in chosen.items()
        for model in design.models
        for row in design.table_rows(model)
    ]
    rows += [
        ("best", name, row)
        for name, design in (chosen | {ANY_OTHER: designs[_FALLBACK]}).items()
        for model in design.protocol.seeds
        if (row := design.best(model))
    ]
    lines = [f"{kind},{name},{r.model},{r.framework},{r.settings}" for kind, name, r in rows]
    return "\n".join(["experiment,dataset,model,framework,settings", *lines, ""])
