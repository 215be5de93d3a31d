"""The parts of a time or an amount that a pattern can name, as a group of its regex or in its `given`.

A part holds the meaning that a word table gives its words, or else their text.
"""

from typing import TypedDict


class WordedParts(TypedDict, total=False):
    """The parts that need no more reading."""

    # Lengths of time
    unit: str
    unit3: str
    unit4: str
    half: float
    mod: str
    mod2: str
    edge: str
    schedule: str
    # Dates
    reference: str
    since_event: int
    shift: int
    days: int
    weekday: int
    season: str
    year: str
    month: int | str
    day: int | str
    first: str
    second: str
    tense: int | None
    # Times of day
    part: str
    hour: int | str
    minute: int | str
    past: int
    meridiem: str
    # Amounts
    measure: str
    count: str
    quantity: str
    degrees: str
    per: str
    factor: float
    minus: str
    comparator: str
    bound: str


class Parts(WordedParts, total=False):
    """As a pattern matched them. A number may still be text, such as "2,5"."""

    n: str | float
    n2: str | float
    n3: str | float
    n4: str | float
    times: str | float
    times2: str | float


class ParsedParts(WordedParts, total=False):
    """With the numbers read."""

    n: float
    n2: float
    n3: float
    n4: float
    times: float
    times2: float
