"""Types that carry a setting's valid range, for dataclass fields and constructor arguments."""

from typing import Annotated

from pydantic import Field

Count = Annotated[int, Field(ge=0)]
PositiveInt = Annotated[int, Field(ge=1)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
UnitInterval = Annotated[float, Field(gt=0, le=1)]
