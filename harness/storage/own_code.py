"""The user's own source files that a study depends on: editing one changes its fits."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.settings.importing import local_source


def own_files(settings: Any) -> dict[str, bytes]:
    """Of the modules that `settings` name and those that they import, by path below the root."""
    return {
        file.relative_to(path.parent).as_posix(): file.read_bytes()
        for path in own_sources(_named(settings))
        for file in _files(path)
    }


def own_sources(modules: Iterable[str]) -> list[Path]:
    """The file or folder of each of these that is the user's own, and of those that they import."""
    waiting, seen = list(filter(None, map(local_source, set(modules)))), set()
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            imported = (name for file in _files(path) for name in _imported(file.read_bytes()))
            waiting += filter(None, (_find(name, path.parent) for name in imported))
    return sorted(seen, key=lambda path: path.name)


def _files(source: Path) -> list[Path]:
    return sorted(source.rglob("*.py")) if source.is_dir() else [source]


def _named(node: Any) -> Iterator[str]:
    """The top-level modules of import paths and of objects."""
    if isinstance(node, str):
        if found := re.match(r"(\w+)[.:]\w", node):
            yield found[1]
    elif isinstance(node, dict | list | tuple):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _named(item)
    else:
        yield str(getattr(node, "__module__", "")).partition(".")[0]


def _imported(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # a package may hold files that nothing imports
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _find(module: str, root: Path) -> Path | None:
    """One that is imported only inside a function is looked for beside its importer."""
    if module in sys.modules:
        return local_source(module)
    if (root / module / "__init__.py").exists():
        return root / module
    return file if (file := root / f"{module}.py").exists() else None
