"""Shift a written date, and keep its spelling."""

import datetime
import re
from collections.abc import Sequence

from medner.privacy.wording import IdentifierWording
from medner.text.dates import MONTH_FIRST, shown_order
from medner.text.keys import fold

_PART = re.compile(r"\d+|[^\W\d_]+")
_LEAP_YEAR, _MID_YEAR, _MID_MONTH = 2000, 7, 15  # for the parts that a date leaves out
_OLDEST = 89  # years; an earlier date of birth would give away an age that is hidden


def spelt_like(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.lower() if model.islower() else word[0].upper() + word[1:]


class DateShifter:
    """
    >>> from medner.privacy.wording import load_wording
    >>> shift = DateShifter(load_wording("es"), "day-first")
    >>> [shift(date, datetime.timedelta(-40)) for date in ("03/02/24", "3 de febrero", "FEB-2024", "Navidad")]
    ['25/12/23', '25 de diciembre', 'ENE-2024', None]
    """

    def __init__(self, wording: IdentifierWording, order: str) -> None:
        self._spellings, self._ordinals, self._order = wording.months, wording.ordinals, order
        self._months = {fold(name): number for number, names in enumerate(wording.months, 1) for name in names}
        self._joiners = wording.keys("within_dates") | {*wording.ordinals}

    def __call__(self, written: str, shift: datetime.timedelta) -> str | None:
        """None if it cannot be read as one date, and so must be masked."""
        parts = [part for part in _PART.finditer(written) if fold(part[0]) not in self._joiners]
        roles = self._roles([part[0] for part in parts])
        if not roles:
            return None
        given = {role: self._value(role, part[0]) for role, part in zip(roles, parts, strict=True)}
        try:
            date = datetime.date(
                given.get("y", _LEAP_YEAR), given.get("m", _MID_YEAR), given.get("d", _MID_MONTH if "m" in given else 1)
            )
        except ValueError:
            return None
        if "y" in given and datetime.date.today().year - date.year > _OLDEST:
            return None
        date += shift
        numbers = [part[0] for role, part in zip(roles, parts, strict=True) if role != "y" and part[0].isdigit()]
        compact = " " not in written and all(len(number) == 2 for number in numbers)
        padded = compact or any(number[0] == "0" for number in numbers)
        for role, part in reversed(list(zip(roles, parts, strict=True))):
            rest = written[part.end() :]
            if role == "d" and (suffix := _PART.match(rest)) and fold(suffix[0]) in self._ordinals:
                rest = spelt_like(suffix[0], self._ordinals[date.day - 1]) + rest[suffix.end() :]
            written = written[: part.start()] + self._spelt(role, part[0], date, padded) + rest
        return written

    def _roles(self, parts: Sequence[str]) -> str | None:
        """Whether each part is the day, the month or the year."""
        if not all(fold(part) in self._months or (part.isdecimal() and len(part) in (1, 2, 4)) for part in parts):
            return None
        shape = "".join("m" if not part.isdecimal() else "y" if len(part) == 4 else "n" for part in parts)
        if shape in ("nn", "nnn", "nny"):
            order = shown_order(int(parts[0]), int(parts[1])) or self._order
            return ("mdy" if order == MONTH_FIRST else "dmy")[: len(parts)]
        readings = {"ynn": "ymd", "ny": "my", "yn": "ym", "nmn": "dmy", "mnn": "mdy", "nmy": "dmy", "mny": "mdy"}
        readings |= {"nm": "dm", "my": "my", "m": "m", "y": "y", "mn": "md" if self._order == MONTH_FIRST else "my"}
        return readings.get(shape)

    def _value(self, role: str, part: str) -> int:
        if not part.isdecimal():
            return self._months[fold(part)]
        return int(part) + (_LEAP_YEAR if role == "y" and len(part) < 4 else 0)

    def _spelt(self, role: str, model: str, date: datetime.date, padded: bool) -> str:
        if role == "y":
            return str(date.year)[-max(len(model), 2) :]
        if model.isdecimal():
            return str(date.day if role == "d" else date.month).zfill(1 + padded)
        short = len(model) <= 4 and fold(model) != fold(self._spellings[self._months[fold(model)] - 1][0])
        return spelt_like(model, self._spellings[date.month - 1][short])
