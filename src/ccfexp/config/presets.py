"""The ready-made choices in conf/, and its table of tuned settings."""

import csv
import json
import re
from functools import cache
from typing import Any

from hydra.core.config_store import ConfigStore

from ccfexp.config.code import PACKAGE_DIR

# A wheel carries conf/ inside the package; a checkout keeps it at the top.
CONF_DIR = next(p for p in (PACKAGE_DIR / "conf", PACKAGE_DIR.parents[1] / "conf") if p.is_dir())
PRESETS = CONF_DIR / "presets.csv"
ANY_OTHER = "*"  # in the table, the data sets that have no row of their own


class _Shared(dict[str, Any]):
    """Hydra copies its whole store for each composition, and again each node that it loads."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Shared":
        return self


def options_of(group: str) -> list[str]:
    names = {path.stem for path in (CONF_DIR / group).glob("*.yaml")}
    return sorted(names - {"custom", "best" if group == "framework" else None})


@cache
def register_presets() -> None:
    """Offer each row to Hydra as the two `preset` configs that conf/config.yaml asks for."""
    store, everywhere = ConfigStore.instance(), [*options_of("dataset"), "custom"]
    store.repo["preset"] = _Shared(store.repo.get("preset", {}))
    nodes: dict[tuple[str, str], dict[str, Any]] = {}
    with PRESETS.open(encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["dataset"] != ANY_OTHER)
    for row in rows:
        sections: dict[str, Any] = {}
        for setting in row["settings"].split():
            section, key, value = re.split("[.=]", setting, maxsplit=2)
            sections.setdefault(section, {})[key] = json.loads(value)
        framework, is_best = row["framework"], row["experiment"] == "best"
        shared = {section: values for section, values in sections.items() if section != "framework"}
        if is_best:
            sections["defaults"], framework = (
                [f"/framework/{framework}@framework", "_self_"],
                "best",
            )
        for dataset in everywhere if row["dataset"] == ANY_OTHER else [row["dataset"]]:
            place = f"{row['experiment']}/{dataset}"
            nodes[f"preset/method/{place}/{row['model']}", framework] = sections
            if is_best or framework == "original":  # for the frameworks that have no row
                nodes[f"preset/{place}", row["model"]] = shared
    for (group, name), node in nodes.items():
        store.store(name, node, group)
