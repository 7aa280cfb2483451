"""A section that names a class in `_target_`, such as `model`, checked against its signature."""

import ast
import dataclasses
import inspect
import pkgutil
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from ccfexp import constraints
from ccfexp.config import own_code
from ccfexp.config.code import code_digest, module_file
from ccfexp.config.validation import check_fields
from ccfexp.errors import SettingError


@dataclass(frozen=True)
class Slot:
    """What a section may name."""

    key: str
    base: str | None  # the class that it must extend; None takes any class or function
    given: (
        int  # the constructor's leading arguments, which the runner passes; the rest are settings
    )


@dataclass(frozen=True)
class Component:
    slot: Slot
    name: str
    target: str
    settings: dict[str, Any]
    own: Any  # a user's class or function; a built-in one is imported when first needed
    sources: dict[Path, bytes]  # the user's files as they were loaded

    @property
    def cls(self) -> Any:
        cls, base = self.own or own_code.load(self.target, self.slot.key)[0], self.slot.base
        if base and not (isinstance(cls, type) and issubclass(cls, pkgutil.resolve_name(base))):
            raise SettingError(f"{self.slot.key}._target_={self.target} must subclass {base}.")
        return cls

    def build(self, *given: Any) -> Any:
        return self.cls(*given, **self.settings)

    def config(self) -> dict[str, Any]:
        return {"name": self.name, "_target_": self.target, **self.settings}

    def code(self) -> str:
        """A hash of the class's name and of the code behind it."""
        module, name = re.split(r"[.:](?=\w+$)", self.target)
        return code_digest([] if self.own else [module], self.sources | {Path(): name.encode()})

    def schema(self) -> type:
        """A dataclass of its settings."""
        if not self.own and (constructor := _unimported_constructor(self.target)):
            return _schema(constructor, 0)
        cls = self.cls
        if dataclasses.is_dataclass(cls):
            return cls  # type: ignore[return-value]
        if isinstance(cls, type):
            return _schema(cls, self.slot.given)
        parameters = inspect.signature(cls).parameters.values()
        return _schema(
            cls, sum(p.default is p.empty and p.kind != p.KEYWORD_ONLY for p in parameters)
        )


def is_built_in(target: object) -> bool:
    return bool(re.fullmatch(r"ccfexp(\.\w+)+", str(target)))


def find(section: Mapping[str, Any], slot: Slot) -> Component:
    """Without its settings."""
    target = str(section.get("_target_"))
    if is_built_in(target):
        name = section.get("name") or target.rpartition(".")[2]
        return Component(slot, str(name), target, {}, None, {})
    cls, sources = own_code.load(target, slot.key)
    if ".py:" in target:
        target = f"{Path(target.rpartition(':')[0]).expanduser().resolve()}:{target.split(':')[-1]}"
    # A user's class never appears in a report under the name of a built-in one.
    return Component(slot, cls.__name__, target, {}, cls, sources)


def resolve(section: Mapping[str, Any], slot: Slot) -> Component:
    found = find(section, slot)
    values = {key: value for key, value in section.items() if key not in ("_target_", "name")}
    checked: Any = check_fields(found.schema(), values, slot.key, f"{slot.key}={found.name}")
    return replace(found, settings=dict(vars(checked)))


def require_trust(section: Mapping[str, Any], trusted: bool) -> None:
    """A run folder may come from anyone, and importing a class executes its module."""
    if not (trusted or is_built_in(section.get("_target_"))):
        raise SettingError(
            f"This run needs code from outside ccfexp ({section.get('_target_')}). If you trust "
            "it, set trust_code=true."
        )


@cache
def _schema(function: Any, given: int) -> type:
    annotated = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
    hints, fields = get_type_hints(annotated, include_extras=True), []
    for parameter in list(inspect.signature(function).parameters.values())[given:]:
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            field = dataclasses.field()
            if parameter.default is not parameter.empty:
                field = dataclasses.field(default_factory=lambda p=parameter: p.default)  # type: ignore[misc]
            fields.append((parameter.name, hints.get(parameter.name, Any), field))
    return dataclasses.make_dataclass(function.__name__, fields, kw_only=True)


@cache
def _unimported_constructor(target: str) -> Any:
    """The keyword arguments of a built-in class, read from its source; None if they cannot be.

    Importing it would import torch, and so make a typo or a finished run take seconds.
    """
    module, _, name = target.rpartition(".")
    body = ast.parse(file.read_bytes()).body if (file := module_file(module)) else []
    cls = next((n for n in body if isinstance(n, ast.ClassDef) and n.name == name), None)
    if cls is None or cls.decorator_list:
        return None
    for node in cls.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            node.args.args, node.args.defaults, scope = [], [], dict(vars(constraints))
            with suppress(NameError):  # an annotation that `constraints` does not know
                exec(f"def {name}({ast.unparse(node.args)}): ...", scope)
            return scope.get(name)
    imports = (n for n in body if isinstance(n, ast.ImportFrom))
    homes = {alias.name: node.module for node in imports for alias in node.names}
    base = ast.unparse(cls.bases[0])
    return _unimported_constructor(f"{homes.get(base, module)}.{base}")
