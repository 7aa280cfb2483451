"""Whether a run's files hold what a report will ask of them."""

from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from ccfexp.errors import RunError
from ccfexp.runner.folder import RunFolder

_ANY_RUN = {"kind": str, "status": str, "config": dict, "fingerprints": dict}
_FINISHED = {
    **dict.fromkeys(("counts", "valid", "test", "config.evaluation"), dict),
    "notes": list,
    **dict.fromkeys(("source", "monitor", "code.package"), str),
    **dict.fromkeys(("config.dataset.name", "config.model.name"), str),
    **dict.fromkeys(("config.seed", "config.data_seed", "counts.test_users"), int),
}
_OF_KIND: dict[str, dict[str, Any]] = {
    "recommendation": {"config.framework.name": str, "config.evaluation.cutoffs": list},
    "gating": {"config.objective.name": str, "budget": int | float},
}


def check_run(folder: RunFolder, result: dict[str, Any]) -> None:
    """Raises RunError. Of a Parquet file only the footer is read, to keep large reports fast."""
    with folder.reading(folder.result_file):
        _require(result, _ANY_RUN)
        if result["status"] != "finished":
            _require(result, {"error": str})
            return
        _require(result, _FINISHED | _OF_KIND[result["kind"]])
        _require(result["test"], dict.fromkeys(_metric_keys(result), int | float), nested=False)
    if fault := folder.fault(result):
        raise RunError(f"{folder.path} is not whole: {fault}.")
    if result["kind"] == "gating":
        with folder.reading(folder.cost_curve) as path:
            curve = pd.read_csv(path)[["resource_use", "clicks", "uplift"]].astype(float)
            if not (path.read_bytes().endswith(b"\n") and np.isclose(curve.iloc[-1, 0], 1)):
                raise ValueError("it is cut short")
        return
    with folder.reading(folder.per_user) as path:
        rows, users = parquet.read_metadata(path).num_rows, result["counts"]["test_users"]
        if rows != users:
            raise ValueError(f"it has {rows} rows for {users} test users")
    if any(key.startswith("paradox/") for key in result["test"]):
        with folder.reading(folder.paradox_curve) as path:
            parquet.read_metadata(path)


def _metric_keys(result: dict[str, Any]) -> list[str]:
    cutoffs = result["config"]["evaluation"].get("cutoffs", ())
    return [*result["test"], *(f"{name}@{k}" for name in ("ndcg", "hit") for k in cutoffs)]


def _require(values: dict[str, Any], types: dict[str, Any], nested: bool = True) -> None:
    for key, kind in types.items():
        value: Any = values
        for name in key.split(".") if nested else [key]:
            value = value.get(name) if isinstance(value, dict) else None
        if not isinstance(value, kind):
            raise ValueError(f"it has no usable {key}")
