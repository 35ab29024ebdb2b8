"""Keeping passwords out of whatever is printed or logged."""

import re
from typing import Any
from urllib.parse import unquote

SECRET_NAME = (
    r"\w*(?:password|passwd|pwd|secret|(?:api|access|account|secret)_?key|token|signature)"
)
STARS = "***"
IN_URL = re.compile(r"(://[^/:\s]*:)(\S*)(@)")
IN_QUERY = re.compile(rf"(?i)(\b{SECRET_NAME}=|[?&]sig=)([^&;\s]+)")


def redact(value: Any) -> Any:
    """Replace the passwords in `value` by stars, at any depth. Tuples become lists."""
    if isinstance(value, str):
        return IN_QUERY.sub(r"\1***", IN_URL.sub(r"\1***\3", value))
    if isinstance(value, dict):
        return {
            key: STARS if _is_secret(key, item) else redact(item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return value


def without_password_of(url: str, text: str) -> str:
    """Remove every piece of a URL's password from a message.

    A library that misreads the URL may quote such pieces as a host or a port.

    Args:
        url: The address that holds the password.
        text: The message.
    """
    for found in (*IN_URL.finditer(url), *IN_QUERY.finditer(url)):
        for piece in filter(None, (found[2], unquote(found[2]), *re.split("[@/:?#]", found[2]))):
            text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", STARS, text)
    return redact(text)


def _is_secret(key: object, value: object) -> bool:
    return isinstance(value, str | int) and bool(re.fullmatch(SECRET_NAME, str(key), re.I))
