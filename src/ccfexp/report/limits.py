"""What a reader must know before trusting a block's tables."""

from collections import defaultdict
from collections.abc import Iterator

from ccfexp.caveats import caveats_of
from ccfexp.report.selection import Block, Pairing


def result_caveats(block: Block) -> list[str]:
    """Each caveat of the runs that are shown, once, naming its methods unless it holds for all."""
    holders: dict[str, list[str]] = defaultdict(list)
    for pairing in block.pairings:
        for caveat in dict.fromkeys(_of_pairing(block, pairing)):
            holders[caveat].append(f"{pairing.model} {pairing.method}")
    everyone = len(block.pairings)
    return [
        f"{', '.join(names) + ' on ' if len(names) < everyone else ''}{block.label}: {text}"
        for text, names in holders.items()
    ]


def _of_pairing(block: Block, pairing: Pairing) -> Iterator[str]:
    runs, baseline = pairing.chosen.runs, block.baseline(pairing.model)
    own = [caveat for run in runs.values() for caveat in caveats_of(run.result)]
    yield from own
    if baseline and baseline is not pairing and not any("changed nothing" in text for text in own):
        theirs = baseline.chosen.runs
        same = [runs[s].result["test"] == theirs[s].result["test"] for s in runs if s in theirs]
        if same and all(same):
            yield "The method changed nothing: its test results equal its baseline's on every seed."
    tests = [run.result["test"] for run in runs.values()]
    if any(_keys(test, "paradox_excess/") > _keys(test, "paradox_p/") for test in tests):
        yield "These runs hold no interval of the paradox excess, so it gets no ± and no star."


def _keys(test: dict[str, float], prefix: str) -> int:
    return sum(key.startswith(prefix) for key in test)


def design_notes(block: Block) -> Iterator[str]:
    yield from (note for note in block.example["notes"] if "validate on their randomized" in note)
    seeds = {seed for pairing in block.pairings for seed in pairing.chosen.runs}
    if len(seeds) == 1:
        yield "there is one seed, so there are no intervals and no tests."
    for pairing in block.pairings:
        name = f"{pairing.model} {pairing.method}"
        if missing := sorted(seeds - pairing.chosen.runs.keys()):
            yield f"{name} is missing seeds {[s if _is_pooled(block) else s[1] for s in missing]}."
        if short := sum(
            len(setting.runs) < len(pairing.chosen.runs) for setting in pairing.settings
        ):
            yield f"{name}: {short} settings are missing seeds, so they were not eligible."
    for model in block.by_model():
        if block.baseline(model) is None:
            yield f"{model} has no baseline run, so its methods are compared with nothing."


def unfairness(block: Block) -> Iterator[str]:
    """Whatever else could explain a difference between a method and its baseline."""
    for pairing in block.pairings:
        if unlike := _unlike_baseline(block, pairing):
            name = f"{pairing.model} {pairing.method}"
            yield f"{name} differs from its baseline in {', '.join(unlike)} too."
    for model, pairings in block.by_model().items():
        most, baseline = max(len(pairing.settings) for pairing in pairings), block.baseline(model)
        if baseline and most > len(baseline.settings):
            yield (
                f"{model}'s baseline had {len(baseline.settings)} settings to choose from, and a "
                f"method had {most}. A gain may be a gain from tuning."
            )
    redrawn = block.example["config"]["dataset"]["name"] == "sim"
    if _is_pooled(block) and not redrawn and any(len(p.settings) > 1 for p in block.pairings):
        yield (
            "Settings were chosen on all splits' validation rows, which other splits test on. "
            "python -m ccfexp.compare keeps them apart."
        )


def _is_pooled(block: Block) -> bool:
    return len({seed[0] for pairing in block.pairings for seed in pairing.chosen.runs}) > 1


def _unlike_baseline(block: Block, pairing: Pairing) -> list[str]:
    baseline = block.baseline(pairing.model)
    if baseline and baseline.chosen.values.get("loss.name") != pairing.chosen.values.get(
        "loss.name"
    ):
        return ["its loss"]
    return [
        key
        for key, value in pairing.chosen.values.items()
        if baseline
        and key.startswith(("model.", "loss."))
        and baseline.chosen.values.get(key) != value
    ]
