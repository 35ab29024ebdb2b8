"""Finding the file behind a path, and naming a source without its password."""

from pathlib import Path

from harness.errors import DataError, suggest

BUNDLED = "harness:"
TABLES = Path(__file__).parents[2] / "data" / "tables"


def describe_source(path: str) -> str:
    """Return `path` in a form that is safe to log: an address loses its user and options."""
    scheme, is_address, rest = path.partition("://")
    host, _, options = rest.partition("?")
    # With an @ on both sides of the ?, it is unclear which one ends the password.
    host = "..." if "@" in options else host.rpartition("@")[2]
    return f"{scheme}://{host}" if is_address else path


def local_file(path: str, key: str) -> Path | None:
    """Return the file behind `path`, which the user gave as `key`, or None if there is none."""
    if path.startswith("sqlite:///"):
        return locate_file(path.removeprefix("sqlite:///").partition("?")[0], key)
    return None if "://" in path or Path(path).expanduser().is_dir() else locate_file(path, key)


def locate_file(path: str, key: str) -> Path:
    """Return the file or bundled table at `path`, which the user gave as `key`."""
    if path.startswith(BUNDLED):
        tables = {BUNDLED + file.stem: file for file in sorted(TABLES.glob("*.csv"))}
        if path not in tables:
            raise DataError(f"{key}: there is no bundled table '{path}'. {suggest(path, tables)}")
        return tables[path]
    file = Path(path).expanduser()
    if file.is_dir():
        raise DataError(f"{key}: '{path}' is a folder. Name one file in it.")
    if not file.is_file():
        hint = suggest(file.name, [other.name for other in file.parent.glob("*.*")])
        hint = hint if hint.startswith("Did") else f"It was looked for in {file.resolve().parent}."
        raise DataError(f"{key}: there is no file '{path}'. {hint}")
    if not file.stat().st_size:
        raise DataError(f"{key}: '{path}' is empty.")
    return file
