"""A note's own date, as users give it."""

import datetime
import re

from medner.errors import MednerError

_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.]?)(?P<month>\d\d|(?<=\D)\d)\2(?P<day>\d\d|(?<=\D)\d)(?:[T ].*)?")
_DAY_FIRST = re.compile(r"(?P<day>\d\d?)([-/.])(?P<month>\d\d?)\2(?P<year>\d{4})(?:[T ].*)?")


def note_date(date: datetime.date | str | None) -> datetime.date | None:
    """A date, a datetime, or text that is year-first or day-first.

    >>> note_date("2024-04-03T10:00") == note_date("3/4/2024") == datetime.date(2024, 4, 3)
    True
    """
    if date is None or date != date or (isinstance(date, str) and not date.strip()):  # pandas' NaT and NaN
        return None
    if isinstance(date, datetime.date):
        return datetime.date(date.year, date.month, date.day)
    if not isinstance(date, str):
        raise TypeError(f"the date must be a date or a str, not {type(date).__name__}")
    try:
        if parts := _YEAR_FIRST.fullmatch(date.strip()) or _DAY_FIRST.fullmatch(date.strip()):
            return datetime.date(int(parts["year"]), int(parts["month"]), int(parts["day"]))
    except ValueError:
        pass
    raise MednerError("the note's date is not a real date written as 2024-04-03 or, day first, as 03/04/2024")
