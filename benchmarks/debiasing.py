"""What each framework does to MF on a simulated shop with strongly popularity-driven exposure."""

from benchmarks.common import estimate, run, show
from ccfexp.config.presets import options_of

STRONG = (
    "ips framework.eta=1 framework.floor=0.01",
    "macr framework.c=10",
    "dice framework.alpha=1",
)
COLUMNS = {"truth/ndcg@10": ".3f", "popularity@10": ".0f", "coverage@10": ".2f"}
SHOP = ("dataset.popularity_bias=2", "dataset.attributes=[]", "model=mf")

if __name__ == "__main__":
    rows = []
    for method in [
        "original",
        *(name for name in options_of("framework") if name != "original"),
        *STRONG,
    ]:
        settings = f"framework={method}".split()
        tests = [
            run("runs/benchmarks", *SHOP, *settings, f"seed={seed}").result["test"]
            for seed in range(5)
        ]
        name = method.replace("framework.", "")
        rows.append(
            [
                name,
                *(estimate([test[key] for test in tests], form) for key, form in COLUMNS.items()),
            ]
        )
    show(["framework", *COLUMNS], rows)
