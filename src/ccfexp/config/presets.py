"""The ready-made choices in conf/, and its table of tuned settings."""

import csv
import json
from functools import cache
from typing import Any

from hydra.core.config_store import ConfigStore

from ccfexp.config.code import PACKAGE_DIR

# A wheel carries conf/ inside the package; a checkout keeps it at the top.
CONF_DIR = next(p for p in (PACKAGE_DIR / "conf", PACKAGE_DIR.parents[1] / "conf") if p.is_dir())
PRESETS = CONF_DIR / "presets.csv"
ANY_OTHER = "*"  # in the table, the data sets that have no row of their own


def options_of(group: str) -> list[str]:
    names = {path.stem for path in (CONF_DIR / group).glob("*.yaml")}
    return sorted(names - {"custom", "best" if group == "framework" else None})


@cache
def register_presets() -> None:
    """Offer each row to Hydra as the two `preset` configs that conf/config.yaml asks for."""
    store, everywhere = ConfigStore.instance().store, [*options_of("dataset"), "custom"]
    nodes: dict[tuple[str, str], dict[str, Any]] = {}
    with PRESETS.open(encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["dataset"] != ANY_OTHER)
    for row in rows:
        sections: dict[str, Any] = {"framework": {}}
        for setting in row["settings"].split():
            key, value = setting.split("=")
            sections.setdefault(key.split(".")[0], {})[key.split(".")[1]] = json.loads(value)
        own, framework = sections.pop("framework"), row["framework"]
        if row["experiment"] == "best":
            own, framework = (
                own | {"defaults": [f"/framework/{framework}@_here_", "_self_"]},
                "best",
            )
        for dataset in everywhere if row["dataset"] == ANY_OTHER else [row["dataset"]]:
            group = f"preset/{row['experiment']}/{dataset}"
            nodes[group, row["model"]], nodes[f"{group}/{row['model']}", framework] = sections, own
    for (group, name), node in nodes.items():
        store(name, node, group)
