"""The user's own source files that a study depends on: editing one changes its fits."""

import ast
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.settings.importing import local_source
from harness.settings.objects import KNOWN


def own_files(settings: Any) -> dict[str, bytes]:
    """Read the user's modules that `settings` name or import, by path below the import root."""
    return {
        file.relative_to(path.parent).as_posix(): file.read_bytes()
        for path in own_sources(named_modules(settings))
        for file in source_files(path)
    }


def own_sources(modules: Iterable[str]) -> list[Path]:
    """Return the file or folder of each of the user's own `modules`, and of those they import."""
    waiting, seen = list(filter(None, map(local_source, set(modules)))), set()
    while waiting:
        path = waiting.pop()
        if path not in seen:
            seen.add(path)
            imported = imported_by(file.read_bytes() for file in source_files(path))
            waiting += filter(None, (_find(name, path.parent) for name in imported))
    return sorted(seen, key=lambda path: path.name)


def with_own_imports(modules: Iterable[str]) -> set[str]:
    """Add to the top-level `modules` whatever the user's own among them import."""
    files = (file for source in own_sources(modules) for file in source_files(source))
    return {*modules, *imported_by(file.read_bytes() for file in files)}


def source_files(source: Path) -> list[Path]:
    """List the Python files of a module's `source`, which is a file or a folder."""
    return sorted(source.rglob("*.py")) if source.is_dir() else [source]


def named_modules(settings: Any) -> set[str]:
    """Return the top-level modules of the import paths and objects in nested `settings`."""
    if isinstance(settings, str):
        if settings in KNOWN:
            return set(KNOWN[settings].modules)
        return set(re.findall(r"^([^\W\d]\w*)[.:]\w", settings))
    if isinstance(settings, dict | list | tuple):
        items = settings.values() if isinstance(settings, dict) else settings
        return set().union(*map(named_modules, items))
    return {str(getattr(settings, "__module__", "builtins")).partition(".")[0]}


def imported_by(sources: Iterable[bytes]) -> set[str]:
    """Return the top-level modules that these Python `sources` import."""
    names = []
    for source in sources:
        with suppress(SyntaxError, ValueError):  # a package may hold files that nothing imports
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    names.append(node.module)
    return {name.partition(".")[0] for name in names}


def _find(module: str, root: Path) -> Path | None:
    """Find a module of the user's. One that is not imported yet is sought beside its importer."""
    if module in sys.modules:
        return local_source(module)
    if (root / module / "__init__.py").exists():
        return root / module
    file = root / f"{module}.py"
    return file if file.exists() else None
