"""Types that carry a setting's valid range, for dataclass fields and constructor arguments."""

from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

T = TypeVar("T")

Count = Annotated[int, Field(ge=0)]
PositiveInt = Annotated[int, Field(ge=1)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
UnitInterval = Annotated[float, Field(gt=0, le=1)]


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return [value] if isinstance(value, int | float) else value
    inner = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return [part.strip().strip("'\"") for part in inner.split(",") if part.strip()]


# `a,b` or `[a,b]` on a command line. Hydra's grammar would read the id 007 as the number 7.
Listed = Annotated[list[T], BeforeValidator(_split)]
