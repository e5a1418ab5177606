"""Python's values, spelled as the command line takes them."""

import os
from collections.abc import Mapping, Sequence, Set
from datetime import date, timedelta
from numbers import Number

from freshet.errors import UsageError

type Place = str | bytes | os.PathLike[str] | os.PathLike[bytes]
type Value = bool | int | float | Place | timedelta | date
type Option = Value | Sequence[Value] | Set[Value] | Mapping[str, str] | None
type Encoded = list[tuple[str, list[str]]]


def _text(name: str, value: object) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer():
            return str(int(value))
        case Number():
            return str(value)
        case str() | bytes() | os.PathLike():
            return os.fsdecode(value)
        case timedelta():
            return f"{value // timedelta(microseconds=1)} microseconds"
        case date():
            return value.isoformat()
    raise TypeError(f"the option {name} cannot be a {type(value).__name__}")


def _texts(name: str, value: Option) -> list[str]:
    match value:
        case None:
            return []
        case Mapping() if name == "storage_options":
            return [f"{variable.upper()}={_text(name, text)}" for variable, text in value.items()]
        case Mapping():
            return [f"`{column.replace('`', '``')}` {kind}" for column, kind in value.items()]
        case Sequence() | Set() if not isinstance(value, str | bytes):
            if not value and name == "glob":  # The command line has no empty list, and no glob means every file.
                raise UsageError("glob is an empty list, which no file matches; None stands for all files")
            texts = [_text(name, item) for item in value]
            return sorted(texts) if isinstance(value, Set) else texts  # A set's order changes with each process.
    return [_text(name, value)]


def encoded(options: Mapping[str, Option]) -> Encoded:
    """Each option's name and values. None leaves an option out, and a mapping gives columns their types."""
    return [(name, _texts(name, value)) for name, value in options.items()]
