"""Types that carry a setting's valid range, for dataclass fields and constructor arguments.

A built-in constructor whose annotations use only names from here is checked without being imported.
"""

from typing import Annotated, Any, Literal, TypeVar  # noqa: F401

from pydantic import BeforeValidator, Field

T = TypeVar("T")

Count = Annotated[int, Field(ge=0)]
PositiveInt = Annotated[int, Field(ge=1)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
UnitInterval = Annotated[float, Field(gt=0, le=1)]
Width = Annotated[int, Field(ge=1, le=4096)]
HistoryLength = Annotated[int, Field(ge=1, le=1000)]
Few = Annotated[int, Field(ge=1, le=16)]
Repeats = Annotated[int, Field(ge=1, le=100)]


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return [value] if isinstance(value, int | float) else value
    inner = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return [part.strip().strip("'\"") for part in inner.split(",") if part.strip()]


# `a,b` or `[a,b]` on a command line. Hydra's grammar would read the id 007 as the number 7.
Listed = Annotated[list[T], BeforeValidator(_split)]
