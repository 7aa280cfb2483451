"""key=value arguments for the commands that compose nothing. Values stay text until validated."""

import sys
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator

from ccfexp.errors import SettingError
from ccfexp.runner.validation import check_fields

T = TypeVar("T")


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return [value] if isinstance(value, int | float) else value
    inner = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return [part.strip().strip("'\"") for part in inner.split(",") if part.strip()]


# `a,b` or `[a,b]` on a command line. Hydra's grammar would read the id 007 as the number 7.
Listed = Annotated[list[T], BeforeValidator(_split)]


def answer_help(usage: str | None) -> None:
    if {"-h", "--help"} & set(sys.argv[1:]):
        print((usage or "").strip())
        raise SystemExit(0)


def parse_arguments(schema: type[T], usage: str | None) -> T:
    answer_help(usage)
    values: dict[str, Any] = {}
    for argument in sys.argv[1:]:
        key, equals, value = argument.lstrip("+").partition("=")
        if not equals:
            raise SettingError(f"'{argument}' is not of the form key=value. Try --help.")
        section, dot, leaf = key.partition(".")
        parsed = {"null": None, "false": False}.get(value, value)
        if not dot:
            values[key] = parsed
        elif isinstance(values.setdefault(section, {}), dict):
            values[section][leaf] = parsed
        else:
            raise SettingError(f"'{section}' and '{key}' cannot both be set.")
    return check_fields(schema, values)
