"""What a command gives: data for `--json`, text for a terminal, and perhaps a page."""

from html import escape
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from harness.settings.secrets import redact

BASE = '<base href="about:srcdoc">'
FRAME = "width:100%;height:80vh;min-height:640px;border:0"


class Output:
    """A command's result, which displays itself. Each key of its data is also an attribute.

    Args:
        data: A dict or a dataclass.
        text: What the command prints.
        page: What Jupyter shows in place of the text.
    """

    def __init__(self, data: Any, text: str, page: Path | str | None = None) -> None:
        self._data = data if isinstance(data, dict) else vars(data)
        self._text, self._page = text, page

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return redact(to_jsonable_python(self._data, inf_nan_mode="null", fallback=str))

    def __getattr__(self, name: str) -> Any:
        data = vars(self).get("_data", {})
        if name not in data:
            raise AttributeError(f"There is no '{name}' here. There are: {', '.join(data)}.")
        return data[name]

    def __dir__(self) -> list[str]:
        return [*self._data, "to_dict"]

    def __repr__(self) -> str:
        return redact(self._text)

    def _repr_html_(self) -> str:
        return as_html(repr(self), self._page)


def as_html(text: str, page: Path | str | None) -> str:
    """Return for a notebook the file `page`, or failing that the `text`."""
    if not (page and Path(page).exists()):
        return f"<pre>{escape(text)}</pre>"
    # In a frame, its styles stay its own. Without a base, its links would lead to the notebook.
    content = Path(page).read_text("utf-8").replace("<head>", f"<head>{BASE}", 1)
    return f'<iframe sandbox srcdoc="{escape(content)}" style="{FRAME}"></iframe>'
