"""One `-m` command, from its arguments to its summary."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from hydra.types import HydraContext
from hydra.utils import get_object
from omegaconf import DictConfig, OmegaConf

from ccfexp.caveats import caveats_of
from ccfexp.errors import RunError
from ccfexp.files import write_text
from ccfexp.runner.console import messages, print_table, results
from ccfexp.runner.identity import digest
from ccfexp.runner.overrides import as_override, prepare_overrides
from ccfexp.runner.validation import check_fields
from ccfexp.sweeps import engines
from ccfexp.sweeps.grid import Planner, key_of
from ccfexp.sweeps.launching import Finding, Launching
from ccfexp.sweeps.search import Best, SearchSettings, search

_HOW_IT_RUNS = ("launcher", "threads", "runs_dir", "logger")


def sweep(context: HydraContext, master: DictConfig, arguments: Sequence[str]) -> None:
    sweeper = master.hydra.sweeper
    command = get_object(sweeper.command)
    preset = [f"{key}={value}" for key, value in (sweeper.params or {}).items()]
    arguments = [*prepare_overrides(preset, command.groups), *arguments]
    # The same command gets the same name, so a repeated sweep stays in its W&B group.
    identity = digest(sorted(a for a in arguments if not key_of(a).startswith(_HOW_IT_RUNS)))
    name = f"sweep-{identity[:8]}"
    runs_dir = Path(str(master.runs_dir)).expanduser().resolve()
    serial = engines.is_serial(master.hydra.launcher)
    shared = {
        "logger.group": master.logger.get("group") or name,
        "threads": master.threads or engines.threads_per_job(master.hydra.launcher),
        "trainer.enable_progress_bar": serial and messages.is_terminal,
    }
    defaults = [f"++{as_override(key, value)}" for key, value in shared.items()]

    planner = Planner(command, context, master)
    entries = planner.grid([*defaults, *arguments])
    launching = Launching(command, context, master)
    if sweeper.search is None:
        messages.print(f"{name}: {len(entries)} jobs")
        _print_jobs(name, launching.run(entries))
    else:
        values = OmegaConf.to_container(sweeper.search, resolve=True)
        settings = check_fields(SearchSettings, values, "search")
        messages.print(f"{name}: {settings.trials} trials of {len(entries)} jobs")
        _report_search(search(entries, settings, planner, launching), runs_dir / f"{name}.json")
    _conclude(list(launching.findings.values()), runs_dir)


def _print_jobs(name: str, findings: list[Finding]) -> None:
    rows = []
    for finding in findings:
        result = finding.result
        scores = [result.get(split, {}).get(result.get("monitor")) for split in ("valid", "test")]
        rows.append([finding.entry.label, finding.state, *scores])
    monitors = dict.fromkeys(f.result["monitor"] for f in findings if "monitor" in f.result)
    print_table(f"{name}: {', '.join(monitors)}", ["job", "state", "validation", "test"], rows, 2)


def _report_search(bests: list[Best], path: Path) -> None:
    rows = [
        [best.label, " ".join(f"{key}={value}" for key, value in best.settings.items()), best.value]
        for best in bests
    ]
    print_table("Best settings", ["search", "settings", "validation"], rows, 2)
    write_text(path, json.dumps([asdict(best) for best in bests], indent=1))
    results.print(f"\nWrote {path}")


def _print_caveats(findings: list[Finding]) -> None:
    labels = defaultdict(list)
    for finding in findings:
        for caveat in caveats_of(finding.result):
            labels[caveat].append(finding.entry.label)
    for caveat, jobs in labels.items():
        some = f" ({'; '.join(jobs[:3])}{f'; {len(jobs) - 3} more' * (len(jobs) > 3)})"
        results.print(f"Caveat{some * (len(jobs) < len(findings))}: {caveat}", style="yellow")


def _conclude(findings: list[Finding], runs_dir: Path) -> None:
    _print_caveats([finding for finding in findings if finding.state != "failed"])
    states = Counter(finding.state for finding in findings)
    results.print(
        f"\n{states['trained']} trained, {states['reused']} already finished, "
        f"{states['failed']} failed; in {runs_dir}"
    )
    for finding in findings:
        if finding.state == "failed":
            results.print(f"{finding.entry.label}: {finding.result['error']}")
    if states["failed"]:
        raise RunError(f"{states['failed']} jobs failed. Repeating the command tries only those.")
