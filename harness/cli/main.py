"""The entry point: finds the command, and turns errors into messages and exit statuses."""

import ast
import os
import sys
from importlib import import_module
from pathlib import Path

import harness
from harness.cli.arguments import Arguments
from harness.config.catalog import config_files, groups
from harness.errors import ConfigError, HarnessError, suggest
from harness.settings.secrets import redact

# Each is a module here with `main(arguments)`, whose docstring is its help.
COMMANDS = (
    "run",
    "predict",
    "explore",
    "report",
    "ui",
    "list",
    "compare",
    "duel",
    "audit",
    "promote",
    "rollback",
    "complete",
    "reproduce",
)
INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # for the user's own modules, as `python -m` allows
    try:
        return _dispatch(Arguments.parse(sys.argv[1:] if argv is None else argv))
    except HarnessError as error:
        if os.environ.get("HYDRA_FULL_ERROR"):
            raise
        print(f"Error: {redact(str(error))}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("\nInterrupted. What is finished is kept; the same command goes on.", file=sys.stderr)
        return INTERRUPTED


def _dispatch(arguments: Arguments) -> int:
    command = arguments.names.pop(0) if arguments.names else None
    if command and command not in COMMANDS:
        raise ConfigError(
            f"'{command}' is neither a command nor key=value. {suggest(command, COMMANDS)}"
        )
    if "--version" in arguments.flags:
        print(harness.__version__)
    elif "--help" in arguments.flags or not (command or arguments.words or arguments.flags):
        print(_overview() if command in (None, "run") else _help(command))
    else:
        return import_module(f"harness.cli.{command or 'run'}").main(arguments)
    return 0


def _help(command: str | None) -> str:
    """Read, not imported: a command's imports take seconds."""
    file = Path(__file__).with_name(f"{command}.py")
    return ast.get_docstring(ast.parse(file.read_bytes())) or "" if file.exists() else ""


def _overview() -> str:
    from textwrap import fill

    commands = [f"  {name:<11}{_help(name).partition(chr(10))[0]}" for name in COMMANDS[1:]]
    options = [
        fill(", ".join(names), 96, initial_indent=f"  {group:<12}", subsequent_indent=" " * 14)
        for group, names in groups(config_files()).items()
    ]
    return "\n".join(
        [
            _help("run"),
            "",
            "Groups (group=option):",
            *options,
            "",
            "Commands (each has --help):",
            *commands,
        ]
    )
