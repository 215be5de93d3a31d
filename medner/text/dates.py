"""A note's own date, as users give it."""

import datetime
import re

from medner.errors import MednerError

DAY_FIRST, MONTH_FIRST, EITHER = ORDERS = ("day-first", "month-first", "either")

_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.]?)(?P<month>\d\d|(?<=\D)\d)\2(?P<day>\d\d|(?<=\D)\d)(?:[t ].*)?")
_YEAR_LAST = re.compile(r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4})(?:[t ].*)?")
_MONTH_NAME = re.compile(
    r"^(?:(?P<day>\d\d?)(?:st|nd|rd|th)?(?: de | of |[ ./-]?)(?P<name>[a-z]{3,})\.?"
    r"|(?P<early_name>[a-z]{3,})\.? (?P<late_day>\d\d?)(?:st|nd|rd|th)?)"
    r"(?: del? |,? |[/-]|(?<=\D))"
)
# Exports are as often in English as in the notes' language.
_MONTHS = ("ene|jan", "feb", "mar", "abr|apr", "may", "jun", "jul", "ago|aug", "sep|set", "oct", "nov", "dic|dec")


def shown_order(first: int, second: int) -> str | None:
    """The order of day and month, if the numbers alone show it."""
    return DAY_FIRST if first > 12 >= second else MONTH_FIRST if second > 12 >= first else None


def day_and_month(first: int, second: int, order: str) -> tuple[int, int] | None:
    """None if `order` is `EITHER` and they read both ways.

    >>> day_and_month(3, 25, EITHER), day_and_month(3, 4, EITHER), day_and_month(3, 4, MONTH_FIRST)
    ((25, 3), None, (4, 3))
    """
    if order == EITHER and first != second:
        order = shown_order(first, second) or EITHER
        if order == EITHER:
            return None
    return (second, first) if order == MONTH_FIRST else (first, second)


def note_date(date: datetime.date | str | None, order: str = DAY_FIRST) -> datetime.date | None:
    """A date, a datetime, or text that is year-first, names its month, or has day and month in this `order`.

    >>> note_date("2024-04-03T10:00") == note_date("3/4/2024") == datetime.date(2024, 4, 3)
    True
    """
    if date is None or date != date or (isinstance(date, str) and not date.strip()):  # pandas' NaT and NaN
        return None
    if isinstance(date, datetime.date):
        return datetime.date(date.year, date.month, date.day)
    if not isinstance(date, str):
        raise TypeError(f"the date must be a date or a str, not {type(date).__name__}")
    written, named = _MONTH_NAME.subn(_month_number, date.strip().lower(), 1)
    try:
        if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", written):  # a spreadsheet's count of days
            return datetime.date(1899, 12, 30) + datetime.timedelta(int(written[:5]))
        if parts := _YEAR_FIRST.fullmatch(written):
            return datetime.date(int(parts["year"]), int(parts["month"]), int(parts["day"]))
        parts = _YEAR_LAST.fullmatch(written)
        read = parts and day_and_month(int(parts["first"]), int(parts["second"]), DAY_FIRST if named else order)
        if parts and read:
            return datetime.date(int(parts["year"]), read[1], read[0])
    except ValueError:
        parts = None
    if parts and max(int(parts["first"]), int(parts["second"])) <= 12:
        raise MednerError(
            "the note's date could be day-first or month-first; write it as 2024-04-03, or set date_order in your rules"
        )
    spelling = "day first, as 03/04/2024" if order == DAY_FIRST else "month first, as 04/03/2024"
    raise MednerError(f"the note's date is not a real date written as 2024-04-03 or, {spelling}")


def _month_number(named: re.Match[str]) -> str:
    """Both "3 de abril de " and "april 3, " become day/month/."""
    day, name = named["day"] or named["late_day"], (named["name"] or named["early_name"])[:3]
    return f"{day}/{next((number for number, names in enumerate(_MONTHS, 1) if name in names.split('|')), 0)}/"
