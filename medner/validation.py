"""Check a table of a TOML file against the dataclass that declares it."""

import dataclasses
import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from medner.disk import Toml
from medner.errors import MednerError

Declared = TypeVar("Declared")
_PLAIN_WORDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


def checked(
    kind: type[Declared], fields: Mapping[str, Any], file: Toml, start: int = 1, noun: str = "file"
) -> Declared:
    """`fields` are those of the table that opens at line `start`. An error calls that table a `noun`."""
    known = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for name in fields.keys() - known:
        close = difflib.get_close_matches(name, known, 1)
        advice = f"did you mean {close[0]!r}?" if close else f"its fields are {', '.join(known)}"
        raise MednerError(f"{file.place(name, start)}: {name!r} is not a field of this {noun}; {advice}")
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        fault = str(error)
    if wrong := re.search(r"`\$\.(\w+)", fault):
        wanted = _described(get_type_hints(kind, include_extras=True)[wrong[1]])
        raise MednerError(f"{file.place(wrong[1], start)}: {wrong[1]} must be {wanted}")
    missing = re.search(r"missing required field `(\w+)`", fault)
    raise MednerError(f"{file.path}, line {start}: " + (f"the {noun} needs {missing[1]}" if missing else fault))


def fits(value: Any, kind: Any) -> bool:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return False
    return True


def _described(kind: Any) -> str:
    """A type with limits, `Annotated[int, msgspec.Meta(...)]`, states them in its `description`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return str(arguments[1].description)
    if origin is Literal:
        return "one of " + ", ".join(arguments)
    if origin in (list, tuple, frozenset):
        return f"a [list], each item {_described(arguments[0])}"
    if type(None) in arguments:
        return _described(arguments[0])
    return _PLAIN_WORDS.get(kind, "a table")
