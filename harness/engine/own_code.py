"""The user's own source files that a study depends on: editing one changes its fits."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.settings.importing import local_source


def own_files(settings: Any) -> dict[str, bytes]:
    """Of the modules that `settings` name and those that they import, by path below the root."""
    waiting = [path for name in set(_named(settings)) if (path := local_source(name))]
    seen, files = set(), {}
    while waiting:
        if (path := waiting.pop()) in seen:
            continue
        seen.add(path)
        for file in path.rglob("*.py") if path.is_dir() else [path]:
            source = files[file.relative_to(path.parent).as_posix()] = file.read_bytes()
            waiting += filter(None, (_find(name, path.parent) for name in _imported(source)))
    return dict(sorted(files.items()))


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
