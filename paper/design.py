"""Which comparisons the study makes. Every choice within one reads validation data only."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MODELS = ("mf", "gru4rec", "ncr")
CCF = ("ccf_k1", "ccf_d1", "ccf_r1r", "ccf_r1n", "ccf_c")
IN_PAPER = ("cause", "ips", "dcf", "dice", "macr", *CCF)
DEBIASING = ("discount", "pda", "cause", "ips", "dcf", "dice", "macr")
REPRODUCED = ("ml100k", "coat_paper", "coat_randomized")
UNBIASED = ("intervened_ml100k", "intervened_ml1m", "random_coat", "truth_sim")
TITLES = {
    "ml100k": "ML-100K, last like",
    "intervened_ml100k": "Balanced ML-100K",
    "intervened_ml1m": "Balanced ML-1M",
    "random_coat": "Randomized Coat",
    "truth_sim": "Simulator",
}
WELL_TRAINED = ("ml100k", "longer", "untuned")
CORRUPTED = ("fragile", *WELL_TRAINED)
NOISE_SHARES = (0.1, 0.3, 0.5, 0.7)
PARADOX = [f"paradox{kind}/{a}" for a in ("gender", "age") for kind in ("", "_null", "_excess")]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One call of `ccfexp.compare`."""

    part: str
    model: str
    dataset: str = "ml100k"
    frameworks: tuple[str, ...] = IN_PAPER
    settings: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ("ndcg@10", "hit@1", "full/ndcg@10", *PARADOX, "paradox_coverage")
    trials: int = 8
    repeats: int = 5
    floors: bool = False
    noisy: bool = False  # whether its winners also meet each of NOISE_SHARES
    over_k: bool = False  # whether the paradox is kept for each list length

    @property
    def judged(self) -> str:
        return self.metrics[0]

    @property
    def name(self) -> str:
        return f"{self.part} {self.model}"

    def and_also(self, *settings: str) -> "Comparison":
        return replace(self, settings=(*self.settings, *settings))


def _space(name: str, **ranges: tuple[float, float]) -> str:
    """Training settings to search, on a log scale."""
    sweeps = [f"training.{key}=tag(log,interval{ends})" for key, ends in ranges.items()]
    return f"search.space.{name}={json.dumps(sweeps)}".replace(" ", "")


def _paper_on_ml100k() -> list[Comparison]:
    """A run of NCR costs six of GRU4Rec, so it gets fewer, and meets noise untuned."""
    base = Comparison(part="ml100k", model="gru4rec", noisy=True, over_k=True)
    return [
        replace(base, model="mf", noisy=False, floors=True),
        base,
        replace(base, model="ncr", trials=2, repeats=3, noisy=False),
        Comparison(part="untuned", model="ncr", frameworks=CCF, trials=1, repeats=3, noisy=True),
    ]


def _paper_on_coat() -> list[Comparison]:
    decays = {"mf": (1, 10), "gru4rec": (0.1, 3), "ncr": (1, 10)}  # its few rows overfit soon
    short = ("training.steps_per_epoch=14", "evaluation.paradox.curve=[]")
    return [
        Comparison(
            part=dataset,
            model=model,
            dataset=dataset,
            settings=(*short, _space(model, weight_decay=decays[model])),
            trials=4 if model == "ncr" else 8,
            floors=model == "mf",
        )
        for dataset in ("coat_randomized", "coat_paper")
        for model in MODELS
    ]


def _beyond_the_paper() -> list[Comparison]:
    """Fifty events of history, where the paper has five."""
    base = Comparison(part="longer", model="sasrec", frameworks=CCF, trials=4, noisy=True)
    longer = ("model.history=50", "model.signs=true", "model.dropout=0.4", "training.min_gain=0")
    return [replace(base, model="gru4rec").and_also(*longer), base]


def _authors_settings() -> Comparison:
    """Their example, but for omega: theirs is on another scale."""
    fixed = ("framework.selection=pretrained", "framework.epsilon=0.1", "framework.k=60")
    return Comparison(
        part="authors",
        model="gru4rec",
        frameworks=("ccf_r1r",),
        settings=("experiment=paper", "trainer.max_epochs=30", *fixed),
        trials=1,
    )


def _fragile() -> Comparison:
    """GRU4Rec from random weights on ten events, tuned for corrupted histories."""
    start = ("training.init_std=0.1", "training.largest_batch=1024", "training.lr=0.01")
    strong = '["framework.omega=tag(log,interval(0.3,3))"]'
    return Comparison(
        part="fragile",
        model="gru4rec",
        frameworks=(*CCF, f"{ROOT}/benchmarks/noisy_training.py:NoisyTraining"),
        settings=(
            *(*start, "model.history=10", "dataset.attributes=[]"),
            *(f"search.space.{name}={strong}" for name in CCF),
            'search.space.NoisyTraining=["framework.share=interval(0.1,0.5)"]',
        ),
        metrics=("noisy/ndcg@10", "ndcg@10"),
        trials=2,
        noisy=True,
    )


def _debiasing() -> list[Comparison]:
    base = Comparison(
        part="intervened_ml100k",
        model="mf",
        frameworks=(*DEBIASING, *CCF),
        settings=("dataset.attributes=[]", "dataset.split=intervened"),
        metrics=("full/recall@20", "head/recall@20", "tail/recall@20"),
        floors=True,
    )
    shown = replace(base, settings=base.settings[:1])
    coat = replace(shown, part="random_coat", dataset="coat_randomized", metrics=("ndcg@5",))
    sim = replace(shown, part="truth_sim", dataset="sim", metrics=("truth/ndcg@10",))
    found = [replace(base, repeats=10), coat.and_also(_space("mf", weight_decay=(0.3, 10))), sim]
    found += [replace(base, model="lightgcn", trials=4)]
    found += [replace(test, model="lightgcn") for test in (coat, sim)]
    # Doubly robust learning needs a pointwise loss, so its Original and discount get one too.
    pointwise = [
        replace(c, part=f"{c.part}_bce", frameworks=("dr",), repeats=5).and_also(
            "loss=bce", "loss.graded=true"
        )
        for c in found
    ]
    large = replace(base, part="intervened_ml1m", dataset="ml1m", frameworks=DEBIASING)
    wide = ("model.width=128", _space("mf", lr=(0.003, 0.015), weight_decay=(0.02, 0.3)))
    return [replace(large, trials=3).and_also(*wide), *found, *pointwise]


def _curves() -> list[Comparison]:
    """The paper's Figures 4 to 6: one setting at a time moves away from its default."""
    both = ("ccf_r1r", "ccf_c")
    points: list[tuple[str, float, tuple[str, ...]]]
    points = [("omega", value, both) for value in (0.001, 0.1, 1, 3)]
    points += [("k", value, both[:1]) for value in (10, 60, 101)]  # 101 selects nothing out
    points += [("epsilon", value, both[:1]) for value in (0.02, 0.3, 3)]
    points += [("radius", value, both[1:]) for value in (0.3, 1, 3)]
    return [
        Comparison(
            part=f"{key}={value}",
            model="mf",
            frameworks=frameworks,
            settings=(f"framework.{key}={value}",),
            metrics=("ndcg@10", *PARADOX[:3], "paradox_coverage"),
            trials=1,
            repeats=3,
        )
        for key, value, frameworks in points
    ]


FULL = [
    *_paper_on_ml100k(),
    _authors_settings(),
    *_debiasing(),
    *_beyond_the_paper(),
    _fragile(),
    *_paper_on_coat(),
    *_curves(),
]


def named(*parts: str) -> list[Comparison]:
    return [comparison for part in parts for comparison in FULL if comparison.part == part]


# MF alone, on one test of each kind. Few methods, since few repeats would settle nothing.
QUICK = [
    replace(comparison, frameworks=("ips", "ccf_r1r"), trials=3, repeats=8)
    for comparison in FULL
    if comparison.name in ("ml100k mf", "intervened_ml100k mf", "random_coat mf", "truth_sim mf")
]
