"""Keeping passwords out of whatever is printed or logged."""

import re
from typing import Any

SECRET_NAME = r"\w*(?:password|passwd|pwd|secret|api_?key|token)"
IN_URL = re.compile(r"(://[^/:@\s]*:)\S*(@)")
IN_QUERY = re.compile(rf"(?i)(\b{SECRET_NAME}=)[^&;\s]+")


def redact(value: Any) -> Any:
    """`value`, at any depth, with passwords replaced by stars and tuples by lists."""
    if isinstance(value, str):
        return IN_QUERY.sub(r"\1***", IN_URL.sub(r"\1***\2", value))
    if isinstance(value, dict):
        return {
            key: "***" if _is_secret(key, item) else redact(item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return value


def _is_secret(key: object, value: object) -> bool:
    return isinstance(value, str | int) and bool(re.fullmatch(SECRET_NAME, str(key), re.I))
