"""The entry point: finds the command, and turns errors into messages and exit statuses."""

import ast
import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from textwrap import fill

import harness
from harness.cli.arguments import Arguments
from harness.config.catalog import config_files, groups
from harness.errors import ConfigError, HarnessError, suggest
from harness.executors import ONE_THREAD
from harness.settings.secrets import redact
from harness.settings.shell import command_line

# Each is a module here with `main(arguments)`, which may return an exit status.
# The module's docstring is the command's help.
COMMANDS = (
    "run",
    "predict",
    "evaluate",
    "retrain",
    "explore",
    "report",
    "ui",
    "list",
    "compare",
    "benchmark",
    "duel",
    "audit",
    "promote",
    "rollback",
    "complete",
    "reproduce",
)
# These start workers.
FITTING = ("run", "retrain", "complete", "reproduce", "benchmark", "duel", "audit")
INTERRUPTED = 130
STORE_LIBRARIES = ("mlflow", "optuna", "psycopg2", "sqlalchemy", "sqlite3")


def main(argv: list[str] | None = None) -> int:
    """Run a command and return its exit status.

    Args:
        argv: The command's words. Without them the process is ours, and is set up for the command.
    """
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for the user's own modules, as `python -m` allows
    words = sys.argv[1:] if argv is None else argv
    try:
        arguments = Arguments.parse(words)
        with _own_process(arguments) if argv is None else nullcontext():
            return _dispatch(arguments)
    except KeyboardInterrupt:
        again = command_line("python", "-m", "harness", *redact(words))
        message = f"Interrupted. What is finished is kept, and the same command goes on:\n  {again}"
        print(f"\n{message}", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 1
    except Exception as error:
        print(redact(_describe(error)), file=sys.stderr)
        return error.exit_status if isinstance(error, HarnessError) else 1


@contextmanager
def _own_process(arguments: Arguments) -> Iterator[None]:
    if not arguments.names or arguments.names[0] in FITTING:
        os.environ.update(ONE_THREAD)  # the cores are the workers', which can then be forks of us
    if isinstance(sys.stdout, io.TextIOWrapper):  # a column's name may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(10_000)  # at the default, collecting takes a sixth of the imports' time
    try:
        yield
    finally:
        gc.freeze()  # collecting the libraries' objects on the way out would take a while


def _describe(error: Exception) -> str:
    """Word an error for the user. Only our own bugs, or HYDRA_FULL_ERROR=1, get a traceback."""
    library = type(error).__module__.partition(".")[0]
    if not os.environ.get("HYDRA_FULL_ERROR"):
        if isinstance(error, HarnessError):
            return f"Error: {error}"
        if isinstance(error, OSError) or library in STORE_LIBRARIES:
            from harness.storage.faults import store_error

            return f"Error: {store_error(getattr(error, 'filename', None) or 'the store', error)}"
    return "".join(traceback.format_exception(error))


def _dispatch(arguments: Arguments) -> int:
    command = arguments.names.pop(0) if arguments.names else None
    if command and command not in COMMANDS:
        raise ConfigError(
            f"'{command}' is neither a command nor key=value. {suggest(command, COMMANDS)}"
        )
    if "--version" in arguments.flags:
        print(harness.__version__)
    elif "--help" in arguments.flags or not (command or arguments.words or arguments.flags):
        print(_help(command) if command and command != "run" else _overview())
    else:
        return import_module(f"harness.cli.{command or 'run'}").main(arguments) or 0
    return 0


def _help(command: str) -> str:
    """Read a command's docstring from its file, since importing it takes seconds."""
    file = Path(__file__).with_name(f"{command}.py")
    return ast.get_docstring(ast.parse(file.read_bytes())) or ""


def _overview() -> str:
    commands = [f"  {name:<11}{_help(name).partition(chr(10))[0]}" for name in COMMANDS[1:]]
    options = [
        fill(", ".join(names), 96, initial_indent=f"  {group:<12}", subsequent_indent=" " * 14)
        for group, names in groups(config_files()).items()
    ]
    sections = _help("run"), "\nGroups (group=option):", *options, "\nCommands (each has --help):"
    return "\n".join([*sections, *commands])
