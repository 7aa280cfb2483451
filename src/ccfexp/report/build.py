"""From a folder of runs to a document."""

import json
import re
from dataclasses import asdict, replace

from ccfexp.errors import DataError, SettingError
from ccfexp.report import tables
from ccfexp.report.answers import answer, verdict_table
from ccfexp.report.collect import Collection
from ccfexp.report.document import Document, Table
from ccfexp.report.limits import design_notes, result_caveats, unfairness
from ccfexp.report.selection import Block, make_blocks
from ccfexp.report.settings import Questions
from ccfexp.report.verdicts import judge_block
from ccfexp.store.folder import DamagedRunError

VERDICTS = "verdict.json"
_MOST_PROBLEMS = 30


def build_report(collection: Collection, questions: Questions | None = None) -> Document:
    # Damage in the middle of a file shows only when it is read, and only shown runs are read.
    while True:
        try:
            return _build(collection, questions or Questions())
        except DamagedRunError as error:
            collection.records = [r for r in collection.records if r.folder != error.folder]
            collection.damaged[error.folder] = str(error)


def check_metrics(wanted: list[str], measured: list[str]) -> None:
    if unknown := [metric for metric in wanted if metric not in measured]:
        raise SettingError(f"No run measures '{unknown[0]}'. Choices: {', '.join(measured)}.")


def _build(collection: Collection, questions: Questions) -> Document:
    blocks = make_blocks(collection.records, collection.reporters, questions.pool_data_seeds)
    problems = _problems(collection)
    if not blocks:
        raise DataError(" ".join(["There is no finished run to report.", *problems[:1]]))
    check_metrics(questions.metrics, [*{key: 1 for b in blocks for key in b.measured}])
    document, verdicts, names = (
        Document("ccfexp report", problems[:_MOST_PROBLEMS]),
        [],
        list[str](),
    )
    if (more := len(problems) - _MOST_PROBLEMS) > 0:
        document.notes.append(f"{more} more runs are damaged, failed or unfinished.")
    for block in blocks:
        block.metrics = [key for key in questions.metrics if key in block.measured]
        names.append(name := _file_stem(block, names))
        notes, unfair = list(design_notes(block)), list(unfairness(block))
        parts = [
            *block.reporter.parts(name, block),
            tables.settings_table(f"{name}_settings", block),
        ]
        judged = judge_block(block, questions, collection.lost)
        if judged.methods:
            lost = [f"{len(problems)} runs are in no table; see the notes."] * bool(problems)
            document.answers.append(answer(name, block, judged, questions.margin, unfair + lost))
            parts.insert(0, verdict_table(f"{name}_verdicts", block, judged))
            verdicts += [asdict(verdict) | {"dataset": block.label} for verdict in judged.methods]
        else:
            notes += unfair
        document.notes += [f"{block.label}: {note}" for note in notes]
        caveats = result_caveats(block)
        document.parts += [
            replace(part, caveats=caveats) if isinstance(part, Table) else part for part in parts
        ]
    document.files[VERDICTS] = json.dumps(verdicts, indent=1, allow_nan=False)
    return document


def _problems(collection: Collection) -> list[str]:
    return [
        *(f"Damaged, and in no table: {cause}" for cause in collection.damaged.values()),
        *(
            f"Failed, and in no table: {record.folder.path.name}: {record.result['error']}"
            for record in collection.records
            if record.result["status"] == "failed"
        ),
        *(f"Unfinished: {folder.path.name}" for folder in collection.unfinished),
    ]


def _file_stem(block: Block, taken: list[str]) -> str:
    label = block.label.lower().replace(" (simulated)", "")
    name = re.sub(r"[^a-z0-9]+", "_", label).strip("_")
    return name if name and name not in taken else f"{name}_{len(taken) + 1}"
