"""Verdicts, tables and figures from a folder of runs: terminal, HTML, Markdown, LaTeX and CSV.

python -m ccfexp.report runs_dir=runs out=report

runs_dir          searched at any depth (runs)
out               the folder to write (report); null only prints
metrics           those of the verdicts and the main table, such as [ndcg@10,tail/recall@20]
margin            a relative change that counts as no effect (0.02)
pool_data_seeds   treat data seeds as repeats (false)
logger            wandb also sends the tables and figures to W&B
project, entity   where in W&B
"""

from dataclasses import dataclass
from typing import Literal

from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.config.settings import LoggerSettings
from ccfexp.console import results
from ccfexp.errors import SettingError
from ccfexp.report.settings import Questions


@dataclass(frozen=True, kw_only=True)
class _Settings(Questions):
    runs_dir: str = "runs"
    out: str | None = "report"
    logger: Literal["local", "wandb"] = "local"
    project: str | None = None
    entity: str | None = None


def main() -> None:
    with short_errors():
        settings = parse_arguments(_Settings, __doc__)
        if settings.logger == "wandb" and settings.out is None:
            raise SettingError("logger=wandb needs a folder in out.")
        from ccfexp.report.build import build_report
        from ccfexp.report.collect import collect
        from ccfexp.report.output import print_document
        from ccfexp.report.publishing import publish
        from ccfexp.reporters import REPORTERS

        document = build_report(collect(settings.runs_dir, REPORTERS), settings)
        shown = (table for table in document.tables if table.name.endswith(("_results", "_null")))
        print_document(document, shown)
        logger = LoggerSettings(
            name=settings.logger, project=settings.project, entity=settings.entity
        )
        if page := publish(document, settings.out, logger).page:
            results.print(f"\nWrote {page}")


if __name__ == "__main__":
    main()
