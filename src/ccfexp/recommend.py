"""Top-k items from a finished run, as the columns user,item,rank,score.

python -m ccfexp.recommend run=RUN_FOLDER k=10 out=recs.csv

run           the folder that a run printed
k             items for each user (10)
out           a .csv, .csv.gz or .parquet file (standard output)
users         ids, such as users=007,42 (everyone)
users_path    a text file with one id on each line
histories     a table like the run's log; its users are served from it, new ones too
hide_seen     true leaves out every item that the user has met, and false none (as in the test)
as_of         latest uses each user's whole history; test stops before the test rows (latest)
trust_code    true lets a run of someone's own class execute that code (false)
spreadsheet   put an apostrophe before ids that a spreadsheet would run as formulas (false)
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.console import messages
from ccfexp.constraints import Listed, PositiveInt
from ccfexp.errors import DataError
from ccfexp.tables.writing import check_destination, write_parts


@dataclass(frozen=True, kw_only=True)
class _Settings:
    run: str
    k: PositiveInt = 10
    out: str | None = None
    users: Listed[str] | None = None
    users_path: str | None = None
    histories: str | None = None
    hide_seen: bool | None = None
    trust_code: bool = False
    as_of: Literal["latest", "test"] = "latest"
    spreadsheet: bool = False


def main() -> None:
    with short_errors():
        settings = parse_arguments(_Settings, __doc__)
        from ccfexp.recsys.finished import Run

        run = Run(settings.run, settings.trust_code)
        sources = [v for v in run.result["config"]["dataset"].values() if isinstance(v, str)]
        own_files = [run.path / name for name in run.result["files"]]
        out = check_destination(
            settings.out, settings.users_path, settings.histories, *sources, *own_files
        )
        users = settings.users
        if settings.users_path is not None:
            users = [*(users or ()), *_lines(Path(settings.users_path))]
        parts = run.recommend_in_parts(
            settings.k, users, settings.hide_seen, settings.as_of, settings.histories
        )
        rows = write_parts(parts, out, settings.spreadsheet)
        if out:
            messages.print(f"Wrote {rows:,} recommendations to {out}")


def _lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except UnicodeError as error:
        raise DataError(f"{path} is not UTF-8 text.") from error


if __name__ == "__main__":
    main()
