"""Writing and reading command lines, for a POSIX shell or for Windows' cmd and PowerShell."""

import re
import shlex
import sys

NEEDS_NO_QUOTES = re.compile(r"[\w./:\\+-][\w./:\\+=@-]*")  # in cmd and PowerShell alike


def command_line(*words: str) -> str:
    """Join `words` into a command that can be pasted into this system's shell."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if NEEDS_NO_QUOTES.fullmatch(word) else _quoted(word) for word in words)


def mlflow_app_options() -> list[str]:
    """Return the options that make MLflow's UI open in its mode for model training."""
    from importlib.metadata import entry_points  # slow to import

    is_installed = entry_points(group="mlflow.app", name="harness")  # a bare checkout is not
    return ["--app-name", "harness"] if is_installed else []


def split_words(text: str) -> list[str]:
    """Split `text` at spaces outside quotes. The backslashes of a Windows path stay."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32" or not re.search(r"""\\[\s'"]""", text):
        lexer.escape = ""
    return list(lexer)


def _quoted(word: str) -> str:
    """Put `word` in double quotes. Only the backslashes before a quote are special there."""
    return '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", word, flags=re.DOTALL) + '"'
