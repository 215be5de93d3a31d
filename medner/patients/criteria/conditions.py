"""Conditions on a table's rows. What a user wrote is only ever one of their parameters."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from medner.text.keys import fold, phrase_key

_ACCENTED = "".join(map(chr, range(0xE0, 0x100)))
_GAP, _EDGE = r"[^\pL\pN]*", r"[^\pL\pN\pM]"


class EvidenceSource(StrEnum):
    """Where evidence is looked for. All but the codes and the mentions are tables of facts."""

    PROBLEMS = "problems"
    CODES = "codes"
    PROCEDURES = "procedures"
    DRUGS = "drugs"
    RESULTS = "results"
    ALLERGIES = "allergies"
    HABITS = "habits"
    HABIT_AMOUNTS = "habit amounts"
    MENTIONS = "mentions"
    CONCEPTS = "concepts"


class Condition(NamedTuple):
    """SQL with a `?` for each parameter."""

    sql: str
    parameters: tuple[object, ...] = ()


class Alternative(NamedTuple):
    """One alternative of a criterion. `unknown` has the words that no list has, which are then looked for as such."""

    meaning: str
    conditions: Sequence[tuple[EvidenceSource, Condition]]
    unknown: str = ""
    about: Condition | None = None  # of a threshold: the results of its test, whatever their value


def where(sql: str, *parameters: object) -> Condition:
    return Condition(sql, parameters)


def any_of(*conditions: Condition) -> Condition:
    return _joined("OR", conditions) if conditions else Condition("false")


def all_of(*conditions: Condition) -> Condition:
    return _joined("AND", conditions)


def _joined(operator: str, conditions: Sequence[Condition]) -> Condition:
    sql = f" {operator} ".join(f"({condition.sql})" for condition in conditions)
    return Condition(sql, tuple(value for condition in conditions for value in condition.parameters))


def among(column: str, values: Iterable[str]) -> Condition:
    distinct = sorted(set(values))
    return where(f"{column} IN (SELECT unnest(?::VARCHAR[]))", distinct) if distinct else any_of()


def under(column: str, codes: Sequence[str]) -> Condition:
    """Codes that start with one of these, or lie in one of their ranges, such as "E08-E13"."""
    ranges = [code.split("-") for code in codes if "-" in code]
    starts = "|".join(re.escape(code) for code in codes if "-" not in code)
    return any_of(
        *([where(f"regexp_matches({column}, ?)", f"^(?:{starts})")] if starts else []),
        *(where(f"{column} BETWEEN ? AND ?", low, f"{high}~") for low, high in ranges),
    )


def worded(column: str, term: str, endings: Sequence[str], anywhere: bool = False) -> Condition:
    """Text that starts with a term's words, in any case, with or without accents and `endings`."""
    words = _GAP.join(_word(key, endings) for key in phrase_key(term).split() if key.isalnum())
    opening = f"(?:^|{_EDGE})" if anywhere else "^"
    return where(f"regexp_matches({column}, ?)", f"(?i){opening}{words}(?:{_EDGE}|$)") if words else any_of()


def _word(key: str, endings: Sequence[str]) -> str:
    stems = {key, *(key.removesuffix(ending) for ending in endings if len(key) > len(ending) + 2)}
    spelt = "|".join("".join(map(_letter, stem)) for stem in sorted(stems))
    return f"(?:{spelt})(?:{'|'.join(map(re.escape, endings))})?" if len(key) > 2 else f"(?:{spelt})"


def _letter(letter: str) -> str:
    accented = "".join(other for other in _ACCENTED if fold(other) == letter)
    return rf"[{letter}{accented}]\pM*" if accented else letter


def summarised(codes: Sequence[str]) -> str:
    """For people.

    >>> summarised(["I50", "R50.2", "R50.81", "R50.82", "R50.83", "R50.9"])
    'I50, 5 codes of R50'
    """
    groups = (list(group) for _, group in groupby(codes, key=lambda code: code[:3]))
    return ", ".join(f"{len(g)} codes of {g[0][:3]}" if len(g) > 4 and "." in g[-1] else ", ".join(g) for g in groups)
