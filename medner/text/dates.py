"""A note's own date, as users give it."""

import datetime
import re

from medner.errors import MednerError

_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.]?)(?P<month>\d\d|(?<=\D)\d)\2(?P<day>\d\d|(?<=\D)\d)(?:[t ].*)?")
_DAY_FIRST = re.compile(r"(?P<day>\d\d?)([-/.])(?P<month>\d\d?)\2(?P<year>\d{4})(?:[t ].*)?")
_MONTH_NAME = re.compile(
    r"^(?:(?P<day>\d\d?)(?: de |[ ./-]?)(?P<name>[a-z]{3,})\.?|(?P<early_name>[a-z]{3,})\.? (?P<late_day>\d\d?))"
    r"(?: del? |,? |[/-]|(?<=\D))"
)
# Exports are as often in English as in the notes' language.
_MONTHS = ("ene|jan", "feb", "mar", "abr|apr", "may", "jun", "jul", "ago|aug", "sep|set", "oct", "nov", "dic|dec")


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
    written = _MONTH_NAME.sub(_month_number, date.strip().lower(), 1)
    try:
        if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", written):  # a spreadsheet's count of days
            return datetime.date(1899, 12, 30) + datetime.timedelta(int(written[:5]))
        if parts := _YEAR_FIRST.fullmatch(written) or _DAY_FIRST.fullmatch(written):
            return datetime.date(int(parts["year"]), int(parts["month"]), int(parts["day"]))
    except ValueError:
        pass
    raise MednerError("the note's date is not a real date written as 2024-04-03 or, day first, as 03/04/2024")


def _month_number(named: re.Match[str]) -> str:
    """Both "3 de abril de " and "april 3, " become day/month/."""
    day, name = named["day"] or named["late_day"], (named["name"] or named["early_name"])[:3]
    return f"{day}/{next((number for number, names in enumerate(_MONTHS, 1) if name in names.split('|')), 0)}/"
