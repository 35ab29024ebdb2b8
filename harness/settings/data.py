"""The `data.*` keys."""

import codecs
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, StrictBool, field_validator, model_validator

from harness.settings.base import Names, Settings, as_list

Task = Literal["binary", "multiclass", "regression"]
Role = Literal["time", "group"]
Kind = Literal["numeric", "category", "text", "date", "time", "image", "audio"]

# Words, because these characters are awkward on a command line.
MARKS = {"comma": ",", "point": ".", "semicolon": ";", "tab": "\t", "\\t": "\t"}
MARKS |= {"pipe": "|", "space": " ", "none": ""}


class ReadingSettings(Settings):
    """How one file is written. Whatever is left unset is inferred."""

    sheet: str | None = None
    query: str | None = None
    encoding: str | None = None
    sep: str | None = None
    quote: str = '"'

    skip: int | None = Field(None, ge=0)  # lines above the header
    header: StrictBool | None = None  # strict, as header=0 means "the first row" in pandas
    subheader: bool | None = None  # a row of units or descriptions below the header
    footer: int | None = Field(None, ge=0)  # rows of totals or remarks at the end
    names: Names = ()

    decimal: Literal[".", ","] | None = None
    thousands: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    missing: Names = ()  # more words that mean missing
    keep: Names = ()  # words that do not

    @field_validator("sep", "quote", "decimal", "thousands", mode="before")
    @classmethod
    def _one_character(cls, value: Any) -> Any:
        mark = MARKS.get(str(value), value)
        if isinstance(mark, str) and (len(mark.encode()) > 1 or mark in ("\n", "\r")):
            raise ValueError("give one character, or comma, point, semicolon, tab, pipe or space")
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "".encode(value or "utf-8")  # hex and zip are codecs too, but not for text
            return value and codecs.lookup(value).name
        except LookupError:
            raise ValueError("give an encoding such as utf-8, cp1252 or utf-16") from None

    @property
    def decimal_mark(self) -> str | None:
        """Return the decimal mark that is set, or the one that `thousands` implies."""
        return self.decimal or {",": ".", ".": ",", None: None}[self.thousands]


class DataSettings(ReadingSettings):
    path: str | None = None
    loader: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)  # the loader's keyword arguments

    target: str | None = None  # a column, or an expression such as `num > 0`
    task: Task | Literal["classification"] | None = None
    positive: str | bool | None = None
    transform: Literal["log", "log1p"] | None = None

    id: str | None = None
    drop: Names = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    detect: Annotated[tuple[Role, ...], BeforeValidator(as_list)] = ("time", "group")
    types: dict[str, Kind] = Field(default_factory=dict)
    exact: Names = ()  # columns in which every spelling is a label of its own

    holdout: float = Field(0.2, ge=0, lt=1)
    stratify: bool = True
    copies: Literal["together", "ignore"] = "together"

    @model_validator(mode="before")
    @classmethod
    def _none_stops_detection(cls, value: Any) -> Any:
        """Read `data.time=none` and `data.group=none`: no such column, and none is looked for."""
        if not isinstance(value, dict):
            return value
        off = [role for role in get_args(Role) if value.get(role) in ("none", "None", False)]
        detect = [role for role in as_list(value.get("detect", get_args(Role))) if role not in off]
        return value | dict.fromkeys(off) | {"detect": detect} if off else value

    @field_validator("weight")
    @classmethod
    def _none_is_no_column(cls, value: str | None) -> str | None:
        return None if value == "none" else value

    @field_validator("types", mode="before")
    @classmethod
    def _dotted_names(cls, value: Any) -> Any:
        """Flatten `data.types.emp.rate=numeric`, which arrives nested but means emp.rate."""
        if not isinstance(value, dict):
            return value
        flat: dict[str, Any] = {}
        for name, kind in value.items():
            if isinstance(kind, dict):
                flat |= {f"{name}.{rest}": inner for rest, inner in cls._dotted_names(kind).items()}
            else:
                flat[name] = kind
        return flat
