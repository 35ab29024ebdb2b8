"""Which config files there are: the packaged ones, with the user's own laid over them."""

from collections.abc import Sequence
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ and experiments/ inside the package; a checkout has them beside it.
PACKAGED = PACKAGE if (PACKAGE / "conf").is_dir() else PACKAGE.parent


def config_files(extra_folders: Sequence[Path] = ()) -> dict[str, Path]:
    """Find the config files, by Hydra's name for each, such as `model/rf`.

    Args:
        extra_folders: More folders of config groups, which win over the usual ones.
    """
    folders = [
        (root / name, prefix)
        for root in (PACKAGED, Path.cwd())
        for name, prefix in (("conf", ""), ("experiments", "experiment/"))
    ] + [(folder, "") for folder in extra_folders]
    return {
        prefix + file.relative_to(folder).with_suffix("").as_posix(): file
        for folder, prefix in folders
        for file in sorted(folder.rglob("*.[yY]*[mM][lL]"))
    }


def groups(files: dict[str, Path]) -> dict[str, list[str]]:
    """List the options of each config group among `files`."""
    options: dict[str, list[str]] = {}
    for name in sorted(files):
        group, _, option = name.partition("/")
        if option:
            options.setdefault(group, []).append(option)
    return options
