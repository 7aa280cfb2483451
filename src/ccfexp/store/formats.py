"""What a result.json must hold, and upgrading those of earlier formats as they are read."""

from pathlib import Path
from typing import Any

from ccfexp.errors import RunError

FORMAT = 2
_ANY_RUN = {"kind": str, "config": dict, "fingerprints": dict}
_FINISHED = {
    **dict.fromkeys(("valid", "test", "config.evaluation"), dict),
    **dict.fromkeys(("notes", "files"), list),
    **dict.fromkeys(("source", "monitor", "code.package"), str),
    **dict.fromkeys(("config.dataset.name", "config.model.name"), str),
    **dict.fromkeys(("config.seed", "config.data_seed", "counts.test_users", "epochs"), int),
}
_FORMAT_1_FILES = (
    *("data.npz", "per_user.parquet", "paradox_curve.parquet", "metrics.csv"),
    *("features.json", "decisions.csv", "cost_curve.csv"),
)

_FORMAT_1_FRAMEWORKS: dict[str, dict[str, Any]] = {
    "cause": {"mix": 0.0},
    "dice": {"clicks_against": "run", "conform": 1.0},
    "macr": {"bias_weight": 0.0},
}


class NewerFormatError(RunError):
    """Unlike a damaged run, such a one must never be replaced."""


def upgraded(result: dict[str, Any], folder: Path) -> dict[str, Any]:
    if result["format"] > FORMAT:
        raise NewerFormatError(
            f"{folder} has format {result['format']}; upgrade ccfexp to read it."
        )
    finished = result["status"] == "finished"
    if finished and result["format"] == 1:
        result["files"] = [
            "best.pt",
            *(name for name in _FORMAT_1_FILES if (folder / name).exists()),
        ]
        result["own_code"] = {
            key: {"copy": copy, "digest": result["code"].get(key)}
            for key, copy in result.pop("code_copies", {}).items()
        }
        if result["kind"] == "gating":
            result |= {"cutoff": None, "harm": None}
        if (model := result["config"]["model"])["name"] == "sasrec":
            model["positions"] = "vectors"
        if framework := result["config"].get("framework"):
            framework |= _FORMAT_1_FRAMEWORKS.get(framework["name"], {})
            dataset = result["config"]["dataset"]
            shown = dataset.get("randomized_path") or dataset.get("random_items")
            shown = shown or dataset["name"].startswith("coat")
            result["test_rows"] = "randomized" if shown else "logged"
    require(result, _ANY_RUN | (_FINISHED if finished else {"error": str}))
    if finished and not all(isinstance(value, int | float) for value in result["test"].values()):
        raise ValueError("a test metric is no number")
    return result


def require(result: dict[str, Any], types: dict[str, Any]) -> None:
    for key, kind in types.items():
        value: Any = result
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if not isinstance(value, kind):
            raise ValueError(f"it has no usable {key}")
