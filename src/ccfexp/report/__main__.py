"""Tables, tests and figures from a folder of runs: terminal, HTML, Markdown, LaTeX and CSV.

python -m ccfexp.report runs_dir=runs out=report

runs_dir          searched at any depth (runs)
out               the folder to write (report); null only prints
logger            wandb also sends the tables and figures to W&B
project, entity   where in W&B
pool_data_seeds   for gating runs, treat data seeds as repeats (false)
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.config.settings import LoggerSettings
from ccfexp.console import results
from ccfexp.errors import SettingError
from ccfexp.store.wandb_access import start_run

if TYPE_CHECKING:
    from ccfexp.report.document import Document


@dataclass(frozen=True, kw_only=True)
class _Settings:
    runs_dir: str = "runs"
    out: str | None = "report"
    logger: Literal["local", "wandb"] = "local"
    project: str = LoggerSettings.project
    entity: str | None = None
    pool_data_seeds: bool = False


def main() -> None:
    with short_errors():
        settings = parse_arguments(_Settings, __doc__)
        if settings.logger == "wandb" and settings.out is None:
            raise SettingError("logger=wandb needs a folder in out.")
        from ccfexp.report.build import build_report
        from ccfexp.report.collect import collect
        from ccfexp.report.output import print_document, write_document
        from ccfexp.reporters import REPORTERS

        document = build_report(collect(settings.runs_dir, REPORTERS), settings.pool_data_seeds)
        shown = (table for table in document.tables if table.name.endswith(("_results", "_null")))
        print_document(document, shown)
        if settings.out is not None:
            out = Path(settings.out).expanduser()
            results.print(f"\nWrote {write_document(document, out)}")
            if settings.logger == "wandb":
                _send(
                    document, out, LoggerSettings(project=settings.project, entity=settings.entity)
                )


def _send(document: "Document", out: Path, logger: LoggerSettings) -> None:
    import wandb

    from ccfexp.report.document import Table
    from ccfexp.report.output import with_caveats

    def converted(table: Table) -> wandb.Table:
        rows = [list(map(str, row)) for row in (table.header, *table.cells())]
        header, *body = with_caveats(table, rows)
        return wandb.Table(header, body)

    with start_run(logger, out, name="report", job_type="report") as run:
        run.log(
            {
                part.name: converted(part)
                if isinstance(part, Table)
                else wandb.Image(str(out / f"{part.name}.png"), caption=part.title)
                for part in document.parts
            }
        )


if __name__ == "__main__":
    main()
