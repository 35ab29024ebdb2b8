"""Getting hold of a stored model. MLflow finds its files, and harness unpacks them."""

import atexit
import gc
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from harness.collector import without_collecting
from harness.errors import InputError
from harness.settings.location import Location

if TYPE_CHECKING:
    from harness.model.model import Model

LIKELY_NEEDED = ("harness.features.transformer", "xgboost")  # imported while MLflow is awaited


def load_model(location: Location, reference: str) -> "Model":
    """`reference` is NAME, NAME@alias, NAME/version, a model's folder, or any model URI."""
    return _unpack(reference, *_files(location, reference))


@contextmanager
def fetching(location: Location, reference: str) -> Iterator[Callable[[], "Model"]]:
    """Yield a `load_model` to call later.

    MLflow and a model's libraries each take a second to import, so they get a process each.
    """
    if "mlflow" in sys.modules:
        yield partial(load_model, location, reference)
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_process) as pool:
        files = pool.submit(_files, location, reference)

        def load() -> "Model":
            with without_collecting():
                for module in LIKELY_NEEDED:
                    if not files.done():
                        import_module(module)
                return _unpack(reference, *files.result())

        try:
            yield load
        finally:
            if not files.done():  # an error or Ctrl-C must not wait for it
                for process in multiprocessing.active_children():
                    process.kill()


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command decides what Ctrl-C means
    gc.disable()
    atexit.register(gc.freeze)  # or a last collection would delay the exit


def _files(location: Location, reference: str) -> tuple[Path, Path]:
    from harness.tracking.registry import model_files

    return model_files(location, reference)


def _unpack(reference: str, content: Path, code: Path) -> "Model":
    from harness.model.packing import unpack

    paths = list(sys.path)
    sys.path.insert(0, str(code))  # the user's own modules, as they were in training
    try:
        return unpack(content.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot load the model '{reference}': {error}") from error
    finally:  # first on the path, its partial copy of harness is what new workers would find
        sys.path.sort(key=lambda path: path not in paths)
