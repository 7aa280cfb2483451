"""A report's way out: to a folder, and to W&B."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ccfexp.config.settings import LoggerSettings
from ccfexp.report.build import VERDICTS
from ccfexp.report.document import Document, Table
from ccfexp.report.output import with_caveats, write_document
from ccfexp.store.wandb_access import guarded, start_run


@dataclass(frozen=True)
class Report:
    document: Document
    page: Path | None  # index.html, beside the other files

    @property
    def verdicts(self) -> pd.DataFrame:
        return pd.DataFrame(json.loads(self.document.files[VERDICTS]))

    def __repr__(self) -> str:
        lines = [line for a in self.document.answers for line in (a.title, *a.findings, *a.remarks)]
        return "\n".join(map(str, [*lines, *([f"The report: {self.page}"] if self.page else [])]))


def publish(document: Document, out: str | Path | None, logger: LoggerSettings) -> Report:
    if out is None:
        return Report(document, None)
    report = Report(document, write_document(document, folder := Path(out).expanduser()))
    if logger.name == "wandb":
        with guarded():
            _send(report, folder, logger)
    return report


def _send(report: Report, out: Path, logger: LoggerSettings) -> None:
    import wandb

    def converted(table: Table) -> wandb.Table:
        rows = [list(map(str, row)) for row in (table.header, *table.cells())]
        header, *body = with_caveats(table, rows)
        return wandb.Table(header, body)

    document = report.document
    parts: dict[str, object] = {table.name: converted(table) for table in document.tables}
    for figure in document.figures:
        parts[figure.name] = wandb.Image(str(out / f"{figure.name}.png"), caption=figure.title)
    # The dashboard finds these two by their fixed names.
    if document.answers:
        parts["verdicts"] = wandb.Table(dataframe=report.verdicts)
        if gains := document.answers[0].figure:
            parts["gains"] = parts[gains.name]
    with start_run(logger, out, name="report", job_type="report") as run:
        run.log(parts)
