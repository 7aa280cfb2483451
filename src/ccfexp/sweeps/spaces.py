"""What a search varies for one job: given spaces, or what a user's class says of its settings."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Transformer
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import TypeAdapter

from ccfexp.config.components import Component
from ccfexp.config.composition import key_of
from ccfexp.errors import SettingError
from ccfexp.store.job import Job

ALL = "all"
_FLOAT_REACH, _INT_REACH = 10, 2  # the factor either side of a default
_INSIDE = 0.01  # of a range, to keep off an end that is not allowed


def space_of(job: Job[Any], spaces: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Optuna's distributions by key. A key that the command sets is not searched."""
    parts = list(job.components.values())
    learns = all(getattr(part.cls, "learns", True) for part in parts)
    space = dict(_parsed(spaces.get(ALL, ()))) if learns else {}
    for part in parts:
        if part.name in spaces:
            space |= _parsed(spaces[part.name])
        elif part.own:
            space |= _annotated(part)
    fixed = {key_of(override) for override in job.overrides}
    return {key: distribution for key, distribution in space.items() if key not in fixed}


def _parsed(lines: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for override in OverridesParser.create().parse_overrides(list(lines)):
        key = override.key_or_group
        sweep: Any = override.value()
        if override.is_interval_sweep():
            try:
                yield key, FloatDistribution(sweep.start, sweep.end, log="log" in sweep.tags)
            except ValueError as error:
                raise SettingError(f"Cannot search {override.input_line}: {error}") from error
        elif override.is_discrete_sweep():
            choices: list[Any] = list(override.sweep_iterator(Transformer.encode))
            yield key, CategoricalDistribution(choices)
        else:
            raise SettingError(f"{override.input_line} needs an interval(...) or a choice(...).")


def _annotated(part: Component) -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(part.schema()):
        if distribution := distribution_for(field.type, part.settings[field.name]):
            yield f"{part.slot.key}.{field.name}", distribution


def distribution_for(hint: Any, default: Any) -> Any:
    """Every option of a choice; a share's whole range; else a range around the default."""
    if get_origin(hint) in (Union, UnionType):
        hint = next(option for option in get_args(hint) if option is not type(None))
    if hint is Any:
        hint = type(default)
    kind = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    if kind is bool or get_origin(kind) is Literal:
        return CategoricalDistribution(get_args(kind) or (False, True))
    if kind not in (int, float):
        return None
    rules = TypeAdapter(hint).json_schema()
    low = rules.get("minimum", rules.get("exclusiveMinimum", -math.inf))
    high = rules.get("maximum", rules.get("exclusiveMaximum", math.inf))
    whole = kind is float and high - low <= 2 * _FLOAT_REACH
    if default and not whole:
        reach = _INT_REACH if kind is int else _FLOAT_REACH
        near, far = sorted((default / reach, default * reach))
    elif math.isfinite(high - low):
        near, far = low, high
    else:
        return None
    step = 1 if kind is int else _INSIDE * min(far - near, abs(default or math.inf))
    near = max(near, low + step * ("exclusiveMinimum" in rules))
    far = min(far, high - step * ("exclusiveMaximum" in rules))
    if kind is int:
        return IntDistribution(math.ceil(near), math.floor(far))
    return FloatDistribution(near, far, log=near > 0 and not whole)
