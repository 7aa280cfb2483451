"""Simpson's paradox and accuracy of any system's recommendation lists. Nothing trains.

python -m ccfexp.audit recommendations=recs.csv users=users.csv
python -m ccfexp.audit ratings=ratings.csv users=users.csv out=audit
python -m ccfexp.audit recommendations=ours.csv held_out=likes.csv baseline=incumbent.csv

recommendations   a table of user, item, and rank or score
interactions      with it, who really met each item; also the whole catalogue
ratings           instead, a table of user, item and rating
users             a table of user and attributes
held_out          later likes, or ratings, to score the lists against
baseline          another system's recommendations, to compare with on them
cutoff, margin    the list length for accuracy (10); a relative change that is no effect (0.02)
attributes        such as gender,age (every column that forms 2 to 20 groups)
cuts.NAME         cut points of a numeric attribute (cuts.age=35)
k, curve          the list length (50), and those of the curve (10,20,50,100,150,200)
pairs             how many of the worst item pairs to show (5)
out               a folder for the figure, tables, HTML page and audit.json
columns.NAME      the column of the user, item, rank, score or rating, if not recognised
header            the column names of a file that has none, such as user,item,rank
like_threshold, likes, users_per_item, draws, seed, encoding, decimal, day_first
"""

import json
from dataclasses import dataclass, fields
from pathlib import Path

from ccfexp.audit.settings import AuditSettings
from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.console import results


@dataclass(frozen=True, kw_only=True)
class _Settings(AuditSettings):
    users: str | None = None
    held_out: str | None = None
    baseline: str | None = None
    recommendations: str | None = None
    ratings: str | None = None
    interactions: str | None = None
    out: str | None = None


def main() -> None:
    with short_errors():
        settings = parse_arguments(_Settings, __doc__)
        from ccfexp.audit.analysis import run_audit
        from ccfexp.audit.document import audit_document
        from ccfexp.audit.lists import Sources
        from ccfexp.report.output import print_document, write_document

        sources = Sources(*(getattr(settings, field.name) for field in fields(Sources)))
        audit = run_audit(sources, settings)
        document = audit_document(audit)
        print_document(document, document.tables)
        if settings.out is not None:
            exact = {
                "k": audit.k,
                "metrics": audit.metrics,
                "curve": json.loads(audit.curve.to_json(orient="records", double_precision=15)),
                "pairs": json.loads(audit.pairs.to_json(orient="records")),
                "accuracy": json.loads(
                    audit.accuracy.to_json(orient="records", double_precision=15)
                ),
                "notes": audit.notes,
            }
            document.files["audit.json"] = json.dumps(exact, indent=1)
            results.print(f"\nWrote {write_document(document, Path(settings.out).expanduser())}")


if __name__ == "__main__":
    main()
