"""Decide whom to show among new users, with a finished gating run.

python -m ccfexp.gating.decide run=RUN_FOLDER users=new_users.csv budget=0.3 out=decisions.csv

users         a table with the run's features, and perhaps an id and a cost
budget        a ceiling, as a share of the cost of showing all of these users. Without it, each is
              judged alone, by the score at which the run's own budget ran out
out           a .csv, .csv.gz or .parquet file (standard output)
trust_code    true lets a run of someone's own objective execute that code (false)
spreadsheet   put an apostrophe before ids that a spreadsheet would run as formulas (false)
encoding, decimal
"""

from dataclasses import dataclass

from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.console import messages
from ccfexp.constraints import UnitInterval
from ccfexp.tables.settings import Spelling
from ccfexp.tables.writing import check_destination, write_parts


@dataclass(frozen=True, kw_only=True)
class _Settings(Spelling):
    run: str
    users: str
    budget: UnitInterval | None = None
    out: str | None = None
    spreadsheet: bool = False
    trust_code: bool = False


def main() -> None:
    with short_errors():
        settings = parse_arguments(_Settings, __doc__)
        from ccfexp.gating.finished import GatingRun

        run = GatingRun(settings.run, settings.trust_code)
        log = run.result["config"]["dataset"].get("path")
        own_files = [run.folder / name for name in run.result["files"]]
        out = check_destination(settings.out, settings.users, log, *own_files)
        decisions = run.decide(settings.users, settings.budget, settings)
        write_parts([decisions], out, settings.spreadsheet)
        if out:
            messages.print(
                f"Showing {decisions['decision'].sum():,} of {len(decisions):,} users: {out}"
            )


if __name__ == "__main__":
    main()
