"""From a folder of runs to a document."""

import re
from dataclasses import replace

from ccfexp.errors import DataError
from ccfexp.report import tables
from ccfexp.report.collect import Collection
from ccfexp.report.document import Document, Table
from ccfexp.report.limits import design_notes, result_caveats
from ccfexp.report.selection import make_blocks
from ccfexp.store.folder import DamagedRunError

_MOST_PROBLEMS = 30


def build_report(collection: Collection, pool_data_seeds: bool = False) -> Document:
    # Damage in the middle of a file shows only when it is read, and only shown runs are read.
    while True:
        try:
            return _build(collection, pool_data_seeds)
        except DamagedRunError as error:
            collection.records = [r for r in collection.records if r.folder != error.folder]
            collection.damaged[error.folder] = str(error)


def _build(collection: Collection, pool_data_seeds: bool) -> Document:
    blocks = make_blocks(collection.records, collection.reporters, pool_data_seeds)
    failures = [
        f"Failed, and in no table: {record.folder.path.name}: {record.result['error']}"
        for record in collection.records
        if record.result["status"] == "failed"
    ]
    problems = [f"Damaged, and in no table: {cause}" for cause in collection.damaged.values()]
    problems += failures + [f"Unfinished: {folder.path.name}" for folder in collection.unfinished]
    if not blocks:
        raise DataError(" ".join(["There is no finished run to report.", *problems[:1]]))
    document = Document("ccfexp report", problems[:_MOST_PROBLEMS])
    if len(problems) > _MOST_PROBLEMS:
        document.notes.append(
            f"{len(problems) - _MOST_PROBLEMS} more runs are damaged, failed or unfinished."
        )
    names: list[str] = []
    for block in blocks:
        name = re.sub(r"[^a-z0-9]+", "_", block.label.lower().replace(" (simulated)", "")).strip(
            "_"
        )
        names.append(name if name and name not in names else f"{name}_{len(names) + 1}")
        document.notes += [f"{block.label}: {note}" for note in design_notes(block)]
        parts = [*block.reporter.parts(names[-1], block)]
        parts.append(tables.settings_table(f"{names[-1]}_settings", block))
        caveats = result_caveats(block)
        document.parts += [
            replace(part, caveats=caveats) if isinstance(part, Table) else part for part in parts
        ]
    return document
