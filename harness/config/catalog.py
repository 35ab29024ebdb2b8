"""Which config files there are: the packaged ones, with the user's own laid over them."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ and experiments/ inside the package; a checkout has them beside it.
PACKAGED = PACKAGE if (PACKAGE / "conf").is_dir() else PACKAGE.parent
ESTIMATOR = re.compile(r"(?:classifier|regressor): \S*\.(\w+)")
# What people call some models, besides the names of their classes.
OTHER_NAMES = {"xgboost": "xgb", "lgb": "lightgbm", "forest": "rf", "gbm": "gradient_boosting"}
OTHER_NAMES |= {"neuralnetwork": "mlp", "naivebayes": "gaussian_nb", "linearregression": "linear"}


def config_files(
    extra_folders: Sequence[Path] = (), app_folders: Sequence[Path] = ()
) -> dict[str, Path]:
    """Find the config files, by Hydra's name for each, such as `model/rf`.

    Args:
        extra_folders: More folders of config groups, which win over the usual ones.
        app_folders: Those of the user's own Hydra app. If ./conf is one, it only adds options.
    """
    packaged, own = _project_files(PACKAGED), _project_files(Path.cwd())
    if (Path.cwd() / "conf").resolve() in app_folders:
        known = groups(packaged)
        own = {name: own[name] for name in own if name.partition("/")[0] in known} | packaged
    files = packaged | own
    for folder in extra_folders:
        files |= _files(folder)
    return files


def _project_files(root: Path) -> dict[str, Path]:
    return _files(root / "conf") | _files(root / "experiments", "experiment/")


def _files(folder: Path, prefix: str = "") -> dict[str, Path]:
    found = sorted(folder.rglob("*.[yY]*[mM][lL]"))
    return {prefix + file.relative_to(folder).with_suffix("").as_posix(): file for file in found}


def groups(files: dict[str, Path]) -> dict[str, list[str]]:
    """List the options of each config group among `files`."""
    options: dict[str, list[str]] = {}
    for name in sorted(files):
        group, _, option = name.partition("/")
        if option:
            options.setdefault(group, []).append(option)
    return options


def model_called(name: str) -> str:
    """Return the packaged model that `name` means, as `rf` for RandomForest, or else `name`."""

    def bare(text: str) -> str:
        return re.sub(r"[\W_]|classifier|regressor", "", text.casefold())

    files = _files(PACKAGED / "conf" / "model")
    models = {
        bare(estimator): model
        for model, file in files.items()
        for estimator in ESTIMATOR.findall(file.read_text("utf-8"))
    }
    models |= OTHER_NAMES | {bare(model): model for model in files}
    close = get_close_matches(bare(name), models, n=1, cutoff=0.85)
    return models[close[0]] if close else name
