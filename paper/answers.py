"""The study's questions, each with the plain answer that its verdicts add up to."""

from collections import Counter

import numpy as np
import pandas as pd

from ccfexp.report.document import Cell, Table
from paper.design import CCF, DEBIASING, REPRODUCED, UNBIASED, WELL_TRAINED, named
from paper.results import Results

_WORDS = ("helps", "harms", "no_effect", "undecided")


def answer(verdicts: pd.Series) -> str:
    share = verdicts.value_counts(normalize=True).reindex(_WORDS, fill_value=0)
    if share["helps"] >= 0.1:  # chance alone gives a few
        return "Yes" if share["helps"] > 0.5 else "Sometimes"
    return "Not shown" if share["undecided"] >= 0.5 else "No"


def answers_table(results: Results) -> Table:
    def judged(methods: tuple[str, ...], *parts: str, column: str = "verdict") -> pd.Series:
        rows = pd.concat(results.of(comparison) for comparison in named(*parts))
        return rows.loc[rows["method"].isin(methods), column].dropna()

    def tested(parts: tuple[str, ...], metrics: str, way: int) -> pd.Series:
        rows = results.rows(*parts).query("method in @CCF and at != at")
        rows = rows[rows["metric"].str.match(metrics)]
        return _signs(way * rows["change"], rows["p_holm"] < 0.05)

    noisy = results.rows(*WELL_TRAINED).query("method in @CCF and at == 0.3")
    noisy = noisy.query("metric == 'noisy/ndcg@10'")
    sturdier = _signs(noisy["change"], noisy["change"].abs() > noisy["reach"])
    debiasing = (*DEBIASING, "dr")
    balanced, coat, truth = (
        [*parts, f"{parts[0]}_bce"] for parts in (UNBIASED[:2], UNBIASED[2:3], UNBIASED[3:])
    )
    questions = {
        "Does CCF make the paper's models more accurate on ML-100K?": judged(CCF, "ml100k"),
        "... on Coat, under the paper's protocol?": judged(CCF, "coat_paper"),
        "... on Coat, tuned on randomized rows?": judged(CCF, "coat_randomized"),
        "... with its authors' training settings?": judged(CCF, "authors"),
        "... with a longer history?": judged(CCF, "longer"),
        "Does it lower Simpson's paradox beyond chance?": tested(REPRODUCED, "paradox_excess/", -1),
        "Does it help a fragile model against corrupted histories?": judged(CCF, "fragile"),
        "... a well-trained one?": sturdier,
        "Does it remove popularity bias?": judged(CCF, *UNBIASED),
        "Do the debiasing methods help on each user's last like?": judged(debiasing, "ml100k"),
        "... on a test balanced by popularity?": judged(debiasing, *balanced),
        "... on Coat's randomized rows?": judged(debiasing, *coat),
        "... against the simulator's truth?": judged(debiasing, *truth),
        "Do they beat a plain popularity discount on those three?": judged(
            debiasing, *balanced, *coat, *truth, column="against_floor"
        ),
    }
    rows = [
        [question, Cell(answer(verdicts), best=True), *(Counter(verdicts)[w] or "" for w in _WORDS)]
        for question, verdicts in questions.items()
    ]
    header = ["Question", "Answer", "Helps", "Harms", "No effect", "Undecided"]
    return Table("answers", "Answers", "Each count is of verdicts.", header, rows, labels=2)


def _signs(gain: pd.Series, clear: pd.Series) -> pd.Series:
    return pd.Series(np.where(clear, np.where(gain > 0, "helps", "harms"), "undecided"))
