"""The study's results as two CSV files, whose rows are replaced one comparison at a time."""

from pathlib import Path

import pandas as pd

from ccfexp.files import write_text
from paper.design import ROOT, Comparison, named

COMMITTED = ROOT / "docs" / "results"
_COLUMNS = {
    "verdicts": "model method settings trials validation verdict change low high more_repeats "
    "against_floor basis",
    "estimates": "model method metric at seeds mean interval change reach relative_change p_holm",
}


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.verdicts, self.estimates = map(self._read, _COLUMNS)

    def basis(self, comparison: Comparison) -> str | None:
        return next(iter(self.verdicts.query("comparison == @comparison.name")["basis"]), None)

    def of(self, comparison: Comparison) -> pd.DataFrame:
        """Its verdicts, each beside the test mean of the metric that it judges."""
        means = self.estimates.query("metric == @comparison.judged and at != at")
        keys = ["comparison", "model", "method"]
        own = self.verdicts.query("comparison == @comparison.name")
        return own.merge(means[[*keys, "seeds", "mean", "interval"]], on=keys)

    def rows(self, *parts: str) -> pd.DataFrame:
        """The estimates of these parts. `at` is a list length or a share of noise, if any."""
        tables = [self.estimates[self.estimates["comparison"] == c.name] for c in named(*parts)]
        return pd.concat(tables)

    def replace(
        self, comparison: Comparison, verdicts: pd.DataFrame, estimates: pd.DataFrame
    ) -> None:
        # The verdicts hold the basis, so they go last.
        for name, rows in (("estimates", estimates), ("verdicts", verdicts)):
            others = self._read(name).query("comparison != @comparison.name")
            own = rows.assign(comparison=comparison.name).reindex(columns=others.columns)
            self._write(name, pd.concat([others, own]) if len(others) else own)

    def keep_only(self, comparisons: list[Comparison]) -> None:
        for name in _COLUMNS:
            table = self._read(name)
            self._write(name, table[table["comparison"].isin([c.name for c in comparisons])])

    def _read(self, name: str) -> pd.DataFrame:
        if not (path := self.folder / f"{name}.csv").exists():
            return pd.DataFrame(columns=["comparison", *_COLUMNS[name].split()])
        return pd.read_csv(path, dtype={"basis": str, "settings": str}).fillna({"settings": ""})

    def _write(self, name: str, table: pd.DataFrame) -> None:
        ordered = table.infer_objects().sort_values("comparison", kind="stable")
        text = ordered.to_csv(index=False, float_format="%.5g", lineterminator="\n")
        write_text(self.folder / f"{name}.csv", text)
        setattr(self, name, self._read(name))
