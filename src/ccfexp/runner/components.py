"""Finding the class that a `_target_` names, in this package or in a user's own file."""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from ccfexp.errors import SettingError
from ccfexp.runner.validation import check_arguments

PACKAGE_DIR = Path(__file__).resolve().parents[1]
_NOT_SETTINGS = ("_target_", "name")
_LOADED: dict[Path, bytes] = {}


@dataclass(frozen=True)
class Component:
    """A validated `model` or `framework` section."""

    name: str
    target: str
    cls: type
    settings: dict[str, Any]
    sources: dict[Path, bytes]  # a user's own files as they were loaded; empty for a built-in class

    def build(self, first_argument: Any) -> Any:
        return self.cls(first_argument, **self.settings)

    def config(self) -> dict[str, Any]:
        return {"name": self.name, "_target_": self.target, **self.settings}


def settings_of(section: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in _NOT_SETTINGS}


def resolve_component(section: Mapping[str, Any], key: str, base: type) -> Component:
    found = load_component(section, key, base)
    settings = check_arguments(found.cls, settings_of(section), key, f"{key}={found.name}")
    return replace(found, settings=settings)


def load_component(section: Mapping[str, Any], key: str, base: type) -> Component:
    """Without its settings."""
    target = str(section.get("_target_"))
    cls, sources = load_class(target, key)
    if not issubclass(cls, base):
        raise SettingError(
            f"{key}._target_={target} must subclass {base.__module__}.{base.__name__}."
        )
    # A user's class never appears in a report under the name of a built-in one.
    name = cls.__name__ if sources else str(section.get("name") or cls.__name__)
    if target.rpartition(":")[0].endswith(".py"):
        target = f"{inspect.getfile(cls)}:{cls.__name__}"
    return Component(name, target, cls, {}, sources)


def require_trust(section: Mapping[str, Any], trusted: bool) -> None:
    """A run folder may come from anyone, and importing a class executes its module."""
    target = str(section.get("_target_"))
    if not (trusted or re.fullmatch(r"ccfexp(\.\w+)+", target)):
        raise SettingError(
            f"This run needs code from outside ccfexp ({target}). If you trust it, set "
            "trust_code=true."
        )


def load_class(target: str, key: str) -> tuple[type, dict[Path, bytes]]:
    """The class, and the user's files behind it. Those edited since their import load again."""
    cls = locate(target, key)
    modules = _own_modules(cls)
    if any(path in _LOADED and _LOADED[path] != path.read_bytes() for path in modules):
        for path, name in modules.items():
            if name != "__main__":
                del sys.modules[name]
                _LOADED.pop(path, None)
        cls = locate(target, key)
    return cls, {path: _LOADED.setdefault(path, path.read_bytes()) for path in _own_modules(cls)}


def locate(target: str, key: str) -> type:
    """`package.module.Class`, or `path/to/file.py:Class`."""
    place, _, name = target.rpartition(":" if ".py:" in target else ".")
    try:
        module = _import_file(Path(place)) if ".py:" in target else importlib.import_module(place)
        cls = getattr(module, name)
    except Exception as error:
        raise SettingError(
            f"Cannot load {key}._target_={target}: {type(error).__name__}: {error}"
        ) from error
    if not isinstance(cls, type):
        raise SettingError(f"{key}._target_={target} is not a class.")
    return cls


def _import_file(path: Path) -> ModuleType:
    path = path.expanduser().resolve()
    source = path.read_bytes()
    # Named by content, so that an edit takes effect within one process too.
    name = f"ccfexp_user_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _own_modules(cls: type) -> dict[Path, str]:
    """The file of a user's class, and every uninstalled file that it imports, however deeply."""
    libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    found: dict[Path, str] = {}

    def visit(module: ModuleType | None, installed_too: bool) -> None:
        if module is None or not (file := vars(module).get("__file__")):
            return
        path = Path(file).resolve()
        installed = "site-packages" in path.parts or any(map(path.is_relative_to, libraries))
        if path in found or path.is_relative_to(PACKAGE_DIR) or (installed and not installed_too):
            return
        found[path] = module.__name__
        for name in _imported_names(path, module.__package__):
            visit(sys.modules.get(name), False)

    visit(sys.modules.get(cls.__module__), True)
    if not found and not cls.__module__.startswith("ccfexp."):
        raise SettingError(f"{cls.__name__} must be defined in a file, so that edits are noticed.")
    return found


def _imported_names(path: Path, package: str | None) -> Iterator[str]:
    if path.suffix != ".py":
        return
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
