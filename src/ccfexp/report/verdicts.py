"""Does a method help? Its change against the baseline, with an interval, and the word for that."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ccfexp.caveats import FEW_USERS
from ccfexp.errors import SettingError
from ccfexp.report.selection import Block, Pairing
from ccfexp.report.settings import Questions
from ccfexp.report.statistics import paired_half_interval, paired_mean

Word = Literal["helps", "harms", "no_effect", "undecided"]
ALPHA, MOST_REPEATS = 0.05, 200


@dataclass(frozen=True)
class Verdict:
    model: str = ""
    framework: str = ""
    metric: str = ""
    verdict: Word = "undecided"
    change: float | None = None  # relative to the baseline, as are the interval's ends
    low: float | None = None
    high: float | None = None
    repeats: int = 0
    more_repeats: int | None = None  # that would settle an undecided one, if any would
    reason: str = ""  # why it has no interval
    against_floor: Word | None = None  # the same judgement, with the floor method as the baseline


@dataclass(frozen=True)
class Judged:
    methods: list[Verdict] = field(default_factory=list)
    floors: dict[str, list[Verdict]] = field(default_factory=dict)  # against each judged model


def judge(own: np.ndarray, theirs: np.ndarray, way: int, margin: float, alpha: float) -> Verdict:
    """From [repeats, users] tables of a metric of which more (`way` 1) or less (-1) is better."""
    repeats = len(own)
    if not (base := paired_mean(theirs)):
        return Verdict(repeats=repeats, reason="the baseline scores 0")
    change = (paired_mean(own) - base) / abs(base)
    # The baseline's mean is noisy too. To first order, the ratio errs as the mean of these does.
    errors = (own - theirs * paired_mean(own) / base) / base

    def word(repeats: int) -> Word:
        reach = paired_half_interval(errors, alpha, repeats)
        if abs(change) + reach < margin:
            return "no_effect"
        if abs(change) > reach:
            return "helps" if change * way > 0 else "harms"
        return "undecided"

    if repeats < 2:
        return Verdict(change=change, repeats=1, reason="one repeat gives no interval")
    reach, verdict = paired_half_interval(errors, alpha), word(repeats)
    more = None
    if verdict == "undecided":
        counts = np.unique(np.geomspace(repeats + 1, max(repeats + 1, MOST_REPEATS), 20, dtype=int))
        more = next((int(n) - repeats for n in counts if word(n) != "undecided"), None)
    ends = {"low": change - reach, "high": change + reach}
    return Verdict(verdict=verdict, change=change, repeats=repeats, more_repeats=more, **ends)  # type: ignore[arg-type]


def direction(directions: Mapping[str, int], metric: str) -> int:
    way = next((way for start, way in directions.items() if metric.startswith(start)), 0)
    if not way or metric.startswith("paradox"):
        raise SettingError(
            f"{metric} can have no verdict: either no direction of it is better, or it lies "
            "around 0, where a relative change means nothing. The report's tables show it."
        )
    return way


def judge_block(block: Block, questions: Questions, lost: Mapping[tuple[str, str], str]) -> Judged:
    reporter, judged = block.reporter, Judged()
    if reporter.scope is None:
        return judged
    methods = [
        pairing
        for pairing in block.pairings
        if block.baseline(pairing.model)
        and pairing.method != reporter.kind.baseline
        and (questions.judge_floor or pairing.method != reporter.floor_method)
    ]
    # Bonferroni's correction widens the intervals themselves, so they agree with the verdicts.
    alpha = ALPHA / max(1, len(methods) + len(lost))
    for metric in block.metrics or [block.monitor]:
        try:
            way = direction(reporter.directions, metric)
        except SettingError:
            continue

        def against(own: Pairing, rival: Pairing, metric: str = metric, way: int = way) -> Verdict:
            found = _judged(block, own, rival, metric, (way, questions.margin, alpha))
            return replace(found, model=own.model, framework=own.method, metric=metric)

        for model, pairings in block.by_model().items():
            own, baseline = [p for p in pairings if p in methods], block.baseline(model)
            if not (baseline and (own or any(model == name for name, _ in lost))):
                continue
            floor = next((p for p in pairings if p.method == reporter.floor_method), None)
            for pairing in own:
                beats = against(pairing, floor).verdict if floor and floor is not pairing else None
                judged.methods.append(replace(against(pairing, baseline), against_floor=beats))
            floors = [*map(block.baseline, reporter.floor_models), floor]
            judged.floors.setdefault(model, []).extend(
                against(p, baseline) for p in floors if p and p not in (baseline, *own)
            )
        judged.methods.extend(
            Verdict(*names, metric, reason=f"its runs failed ({error})")
            for names, error in lost.items()
        )
    return judged


def _judged(
    block: Block, own: Pairing, rival: Pairing, metric: str, rules: tuple[int, float, float]
) -> Verdict:
    seeds = block.shared_seeds(own, rival)
    if not (seeds and all(np.isfinite(p.chosen.metric(metric, seeds)).all() for p in (own, rival))):
        return Verdict(reason="it shares no seed with its baseline on which both have this metric")
    tables = [pairing.chosen.user_values(metric, seeds) for pairing in (own, rival)]
    found = judge(tables[0], tables[1], *rules)
    if block.few_users or is_few(tables[0]):
        return Verdict(change=found.change, repeats=len(seeds), reason="too few users are tested")
    return found


def is_few(table: np.ndarray) -> bool:
    """A group, or those with a rare target, may be few among many test users."""
    return bool(table.shape[1] > 1 and np.isfinite(table).any(0).sum() < FEW_USERS)
