"""key=value arguments for the commands that compose nothing. Values stay text until validated."""

import sys
from typing import Any, TypeVar

from ccfexp.config.validation import check_fields
from ccfexp.errors import SettingError

T = TypeVar("T")


def answer_help(usage: str | None) -> None:
    if {"-h", "--help"} & set(sys.argv[1:]):
        print((usage or "").strip())
        raise SystemExit(0)


def parse_arguments(schema: type[T], usage: str | None, arguments: list[str] | None = None) -> T:
    answer_help(usage)
    values: dict[str, Any] = {}
    for argument in sys.argv[1:] if arguments is None else arguments:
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
