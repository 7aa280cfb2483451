"""Reading source code without running it: what it imports, and a hash of what it does."""

import ast
import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parents[1]
# These check, store or show things, and change no result.
_INCIDENTAL = (
    *("caveats", "cli", "config", "console", "constraints", "errors", "files", "limits"),
    *("report", "store", "training.progress", "gating.report"),
)


def imported_names(source: bytes, package: str | None = None) -> list[str]:
    """Absolute names, each of which may be a module."""
    return [resolve_name(name, package) for name in _read(source)[1] if package or name[0] != "."]


def module_file(name: str) -> Path | None:
    """That of one of this package's modules."""
    top, *parts = name.split(".")
    place = PACKAGE_DIR.joinpath(*parts)
    files = (place.with_suffix(".py"), place / "__init__.py") if top == "ccfexp" else ()
    return next((file for file in files if file.is_file()), None)


def code_digest(modules: Iterable[str], own: Mapping[Path, bytes] | None = None) -> str:
    """Of these modules, a user's `own` files, and all that they import from this package."""
    own = own or {}
    scripts = [source for path, source in own.items() if path.suffix == ".py"]
    found = _reached(frozenset([*modules, *(n for s in scripts for n in imported_names(s))]))
    codes = [_read(source)[0] if source in scripts else source for source in own.values()]
    return hashlib.sha256(b"\0".join([*found, *codes])).hexdigest()[:16]


@cache
def _reached(modules: frozenset[str]) -> list[bytes]:
    found: dict[str, bytes] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        incidental = any(f"{name}.".startswith(f"ccfexp.{part}.") for part in _INCIDENTAL)
        if name not in found and not incidental and (file := module_file(name)):
            found[name], names = _read(file.read_bytes())
            waiting += names
    return [found[name] for name in sorted(found)]


@cache
def _read(source: bytes) -> tuple[bytes, list[str]]:
    """The code without comments, docstrings and layout, and what it imports."""
    tree, names = ast.parse(source), []
    statements: list[ast.AST] = [tree]
    for node in statements:  # it grows; expressions are most of a tree, and hold no import
        statements += [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            names += [base, *(f"{base}{'.' * bool(node.module)}{a.name}" for a in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
    return ast.unparse(tree).encode(), names
