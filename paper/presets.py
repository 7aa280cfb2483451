"""The study's choices as the table behind `experiment=tuned`, `intervened` and `best`."""

from collections.abc import Iterator

import pandas as pd

from ccfexp.config.composition import key_of
from ccfexp.config.presets import ANY_OTHER
from ccfexp.recsys.command import COMMAND
from paper.design import Comparison, named
from paper.results import Results

# The part of the study that tunes each preset: the one with the same validation rows.
# coat_randomized validates on rows that plain Coat tests on, so it must not tune plain Coat.
TUNED_BY = {
    ("tuned", "ml100k"): "ml100k",
    ("tuned", "coat"): "coat_paper",
    ("tuned", "coat_paper"): "coat_paper",
    ("tuned", "coat_randomized"): "coat_randomized",
    ("intervened", "ml100k"): "intervened_ml100k",
    ("intervened", "ml1m"): "intervened_ml1m",
}
_BEST_OF = {dataset: [part] for (kind, dataset), part in TUNED_BY.items() if kind == "tuned"}
_BEST_OF["ml100k"] = _BEST_OF[ANY_OTHER] = ["ml100k", "longer"]


def presets(results: Results) -> str:
    """The text of conf/presets.csv."""
    tables = [
        chosen(results, part).assign(experiment=kind, dataset=dataset)
        for (kind, dataset), part in TUNED_BY.items()
    ]
    tables += [best(results, name).assign(experiment="best", dataset=name) for name in _BEST_OF]
    table = pd.concat(tables).rename(columns={"method": "framework"})
    columns = ["experiment", "dataset", "model", "framework", "settings"]
    return str(table[columns].to_csv(index=False, lineterminator="\n"))


def chosen(results: Results, *parts: str) -> pd.DataFrame:
    """Each method's winner, with all the settings that set it apart from `experiment=untuned`."""
    found = []
    for comparison in named(*parts):
        rows = results.of(comparison).query("model == @comparison.model")
        found.append(rows.assign(settings=list(_spelled_out(comparison, rows))))
    return pd.concat(found, ignore_index=True)


def best(results: Results, dataset: str) -> pd.DataFrame:
    """Each model's best row on validation data."""
    rows = chosen(results, *_BEST_OF[dataset])
    return rows.loc[rows.groupby("model", sort=False)["validation"].idxmax()]


def _spelled_out(comparison: Comparison, rows: pd.DataFrame) -> Iterator[str]:
    """A method inherits the Original's preset, so where it kept a default it must say so."""
    fixed = [s for s in comparison.settings if s.startswith(("model.", "training."))]
    config = COMMAND.compose(["experiment=untuned", f"model={comparison.model}", *fixed])
    inherited = [key_of(s).split(".") for s in rows["settings"].iloc[0].split()]
    defaults = [f"{section}.{key}={config[section][key]}" for section, key in inherited]
    for own in rows["settings"]:
        yield " ".join({key_of(s): s for s in (*fixed, *defaults, *own.split())}.values())
