"""The final table of a recommendation run."""

from typing import Any

from ccfexp.runner.console import PARADOX_HEADER, paradox_rows, print_table


def print_summary(label: str, result: dict[str, Any]) -> None:
    valid, test = result["valid"], result["test"]
    cutoffs = result["config"]["evaluation"]["cutoffs"]
    k = 10 if 10 in cutoffs else cutoffs[-1]
    keys = [f"ndcg@{k}", f"hit@{cutoffs[0]}", f"recall@{k}", f"mrr@{k}", f"full/ndcg@{k}"]
    if result["monitor"].startswith("full/"):
        keys = [*(f"full/{key}" for key in keys[:-1]), keys[0]]
    keys = list(dict.fromkeys([result["monitor"], *keys]))
    keys += [key for key in test if key.startswith(("coverage@", "gini@", "popularity@", "truth/"))]
    print_table(
        f"{label}: best epoch {result['best_epoch']} of {result['epochs']}",
        ["metric", "validation", "test"],
        [[key, valid.get(key), test[key]] for key in keys],
    )
    if rows := paradox_rows(test):
        coverage = f"the lists cover {test['paradox_coverage']:.0%} of the catalogue"
        print_table(f"Simpson's paradox at test time ({coverage})", PARADOX_HEADER, rows)
