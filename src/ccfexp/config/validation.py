"""Checking a config against dataclasses, with short messages."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ccfexp.errors import SettingError

T = TypeVar("T")
_RULES = ConfigDict(
    extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True
)


def unknown_key(key: str, valid: Iterable[str], owner: str = "") -> SettingError:
    """The error for a dotted `key`, naming the nearest of the `valid` dotted keys."""
    valid = sorted(valid)
    section, _, leaf = key.rpartition(".")
    siblings = {
        name.rpartition(".")[2]: name for name in valid if name.rpartition(".")[0] == section
    }
    elsewhere = [name for name in valid if name.rpartition(".")[2] == leaf]
    near = [siblings[name] for name in difflib.get_close_matches(leaf, siblings, n=1)]
    near = elsewhere or near or difflib.get_close_matches(key, valid, n=1, cutoff=0.85)
    message = f"Unknown setting '{key}'{owner and f' for {owner}'}."
    if near:
        return SettingError(f"{message} Did you mean '{near[0]}'?")
    if siblings:
        return SettingError(f"{message} Valid here: {', '.join(siblings)}.")
    return SettingError(f"{message} It takes no settings." if owner else message)


def check_fields(schema: type[T], values: Any, section: str = "", owner: str = "") -> T:
    """Build the dataclass `schema` from `values`, which sit under `section` in the config."""
    try:
        return _adapter(schema).validate_python((values,))[0]  # type: ignore[arg-type]
    except ValidationError as error:
        problems = error.errors()
        # A mistyped key also leaves the real one missing, and the typo is the cause.
        problem = next((p for p in problems if "unexpected" in p["type"]), problems[0])
        valid = set(_keys(schema, section))
        key = ".".join(str(part) for part in (section, *problem["loc"][1:]) if part != "")
        if "unexpected" in problem["type"]:
            value = problem["input"]
            while isinstance(value, dict) and value and key not in valid:
                leaf, value = next(iter(value.items()))
                key = f"{key}.{leaf}"
            raise unknown_key(key, valid, owner) from None
        if problem["type"] == "missing":
            raise SettingError(f"{key} must be set.") from None
        # pydantic appends the branch of a union, or a list position, to the key.
        key = max(
            (name for name in valid if f"{key}.".startswith(f"{name}.")), key=len, default=key
        )
        rule = "unknown form" if problem["type"] == "dataclass_type" else problem["msg"]
        raise SettingError(f"{key}={problem['input']!r}: {rule[0].lower()}{rule[1:]}.") from None


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


@cache
def _adapter(schema: type) -> TypeAdapter[Any]:
    # pydantic takes rules for a plain dataclass only from a type that encloses it.
    return TypeAdapter(tuple[schema], config=_RULES)  # type: ignore[valid-type]


def _keys(schema: type, section: str) -> Iterable[str]:
    for name, hint in get_type_hints(schema).items():
        if name in {field.name for field in dataclasses.fields(schema)}:
            key = f"{section}.{name}" if section else name
            yield key
            if isinstance(hint, type) and dataclasses.is_dataclass(hint):
                yield from _keys(hint, key)
