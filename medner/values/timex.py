"""TIMEX3 values from the parts that a time pattern names. Today's date is never an anchor."""

import calendar
import datetime
from itertools import pairwise
from typing import cast

from medner.document import Value
from medner.rules.parts import ParsedParts, Parts
from medner.text.dates import day_and_month
from medner.values.numbers import parse_number, plain
from medner.values.tense import PAST

_SLACK = 20  # days by which a date may lie on the wrong side of the note, since a report is written over several
_HOURS = {"TS": 1 / 3600, "TM": 1 / 60, "TH": 1, "D": 24, "W": 168, "M": 730.5, "Y": 8766}
_NUMBERS = ("n", "n2", "n3", "n4", "times", "times2")
# A regex cannot use a group's name twice, so its alternatives name a part in other ways.
_OTHER_NAMES = {
    "unit2": "unit",
    "unit3": "unit",
    "period": "unit",
    "fraction": "unit",
    "shift2": "shift",
    "times_a_day": "times",
}


def time_value(kind: str, parts: Parts, anchor: datetime.date | None, decimal: str, order: str) -> Value | None:
    """None when the expression is ambiguous, impossible, or relative to an unknown date.

    `order` tells the day from the month where a pattern names them only as `first` and `second`.
    """
    if "first" in parts:
        if not (read := day_and_month(int(parts["first"]), int(parts["second"]), order)):
            return None
        parts = parts | {"day": read[0], "month": read[1]}
    if (parsed := _parsed(parts, decimal)) is None:
        return None
    try:
        value = {"DURATION": _duration, "SET": _recurrence, "DATE": _date, "TIME": _time}[kind](parsed, anchor)
    # 31 February, 25 o'clock, every 0 hours, or an optional group of a user's regex that the value needed.
    except (ValueError, OverflowError, ZeroDivisionError, KeyError):
        return None
    if value is None:
        return None
    value = {"timex": value["timex"], "type": kind, **value}
    if modifier := parts.get("mod") or parts.get("mod2") or parts.get("edge"):
        value["mod"] = modifier
    return value


def _parsed(parts: Parts, decimal: str) -> ParsedParts | None:
    """Each part under its usual name, and each number read. None if one is ambiguous."""
    named: dict[str, object] = {usual: parts.get(other) for other, usual in _OTHER_NAMES.items() if other in parts}
    named.update(parts)
    for name in _NUMBERS:
        if isinstance(written := named.get(name), str | int | float):
            named[name] = parse_number(written, decimal)
            if named[name] is None:
                return None
    return cast(ParsedParts, named)


def _measure(count: float, unit: str) -> tuple[float, str]:
    """A unit may be a multiple, as "15*D" for a fortnight."""
    factor, _, base = unit.rpartition("*")
    return plain(count * int(factor or 1)), base


def _period(count: float | str, unit: str) -> str:
    return f"PT{count}{unit[-1]}" if unit.startswith("T") else f"P{count}{unit[-1]}"


def _compound_period(terms: list[tuple[float, str]]) -> str:
    if any(_HOURS[larger] <= _HOURS[smaller] for (_, larger), (_, smaller) in pairwise(terms)):
        raise ValueError("the units must go from larger to smaller")
    days = "".join(f"{count}{unit[-1]}" for count, unit in terms if not unit.startswith("T"))
    clock = "".join(f"{count}{unit[-1]}" for count, unit in terms if unit.startswith("T"))
    return f"P{days}T{clock}" if clock else f"P{days}"


def _duration(parts: ParsedParts, anchor: datetime.date | None = None) -> Value:
    if "n" not in parts:
        return {"timex": _period("X", _measure(1, parts["unit"])[1])}
    count, unit = _measure(parts["n"] + parts.get("half", 0), parts["unit"])
    if count == 0.5 and unit in ("TH", "Y"):
        count, unit = (30, "TM") if unit == "TH" else (6, "M")
    if "n3" in parts:  # "2 años y 3 meses"
        terms = [(count, unit)]
        if "n4" in parts:
            terms.append(_measure(parts["n4"], parts["unit4"]))
        return {"timex": _compound_period([*terms, _measure(parts["n3"], parts["unit3"])])}
    if "n2" in parts:
        most = _period(*_measure(parts["n2"], parts["unit"]))
        return {"timex": _period(count, unit), "timex_max": most}
    return {"timex": _period(count, unit)}


def _recurrence(parts: ParsedParts, anchor: datetime.date | None) -> Value | None:
    """`per_day` is given when the schedule is exact and at least daily."""
    if "schedule" in parts:  # "1-0-1": units at each meal
        entries = [parse_number(part.strip(), ",") for part in parts["schedule"].split("-")]
        units = [entry for entry in entries if entry is not None]
        if None in entries or not any(units):
            return None
        times = sum(1 for unit in units if unit)
        return {"timex": "P1D", "freq": f"{times}X", "per_day": times, "schedule": units}
    if "weekday" in parts:
        return {"timex": f"XXXX-WXX-{parts['weekday']}", "quant": "EVERY"}
    if "part" in parts:
        return {"timex": f"XXXX-XX-XXT{parts['part']}", "quant": "EVERY", "per_day": 1}
    parts = {"n": 1, **parts}
    value = _duration(parts)
    if "times" in parts:
        value["freq"] = f"{parts['times']}X"
    else:
        value["quant"] = "EVERY"
    if "times2" in parts:
        value["freq_max"] = f"{parts['times2']}X"
    count, unit = _measure(parts["n"], parts["unit"])
    if count * _HOURS[unit] <= 24 and not {"n2", "times2", "mod"} & set(parts):
        value["per_day"] = plain(parts.get("times", 1) * 24 / (count * _HOURS[unit]))
    return value


def _date(parts: ParsedParts, anchor: datetime.date | None) -> Value | None:
    if "reference" in parts:
        return {"timex": parts["reference"]}
    if "since_event" in parts:  # "tres días después": of something that the text does not date
        if "unit" not in parts:
            return {"timex": "XXXX-XX-XX"}
        sign = "-" if parts["since_event"] < 0 else ""
        return {"timex": "XXXX-XX-XX", "offset": sign + _duration(parts)["timex"]}
    if {"month", "year", "day"} & set(parts):
        timex = _calendar_date(parts, anchor)
    elif anchor is None:
        timex = f"XXXX-WXX-{parts['weekday']}" if "weekday" in parts and "shift" not in parts else None
    elif "weekday" in parts:
        timex = _weekday(parts["weekday"], parts.get("shift"), anchor)
    elif "days" in parts:
        timex = (anchor + datetime.timedelta(parts["days"])).isoformat()
    elif "n" not in parts:
        timex = "PAST_REF" if parts["shift"] < 0 else "FUTURE_REF"
    elif "n2" in parts:
        ends = sorted(_shifted(anchor, end * parts["shift"], parts["unit"]) for end in (parts["n"], parts["n2"]))
        return {"timex": ends[0], "timex_max": ends[1]}
    else:
        timex = _shifted(anchor, (parts["n"] + parts.get("half", 0)) * parts["shift"], parts["unit"])
    return {"timex": timex} if timex else None


def _calendar_date(parts: ParsedParts, anchor: datetime.date | None) -> str | None:
    month = int(parts["month"]) if "month" in parts else None
    day = int(parts["day"]) if "day" in parts else None
    year: int | None
    if "year" in parts:
        digits = parts["year"].replace(".", "")
        year = int(digits)
        if len(digits) == 2:
            latest = anchor.year + 10 if anchor else 2039
            if parts.get("tense") == PAST and anchor:
                latest = anchor.year
            year = latest - (latest - year) % 100
    elif month is None:
        return f"XXXX-XX-{datetime.date(2000, 1, day or 0).day:02}"
    else:
        year = _likely_year(month, day or 15, parts.get("shift"), parts.get("tense"), anchor) if anchor else None
    datetime.date(2000 if year is None else year, 1 if month is None else month, 1 if day is None else day)
    if "season" in parts:
        return f"{year}-{parts['season']}"
    return "-".join([f"{year:04}" if year else "XXXX", *(f"{part:02}" for part in (month, day) if part)])


def _likely_year(month: int, day: int, shift: int | None, tense: int | None, anchor: datetime.date) -> int | None:
    """A date without a year follows the tense. With none, it is within two months of the note, or earlier that year."""
    ahead = (month - anchor.month) * 30 + day - anchor.day
    if shift:
        return anchor.year + (shift if ahead * shift <= 0 else 0)
    if tense and ahead * tense < -_SLACK:
        return anchor.year + tense
    if tense and ahead * tense > 0:
        return anchor.year
    if abs(ahead) >= 300:
        return anchor.year - (1 if ahead > 0 else -1)
    return anchor.year if ahead <= 60 else None


def _weekday(weekday: int, shift: int | None, anchor: datetime.date) -> str:
    if not shift:
        return f"XXXX-WXX-{weekday}"
    days = (weekday - anchor.isoweekday()) * shift % 7 or 7
    return (anchor + datetime.timedelta(days * shift)).isoformat()


def _shifted(anchor: datetime.date, count: float, unit: str) -> str:
    """The anchor moved by `count` units, as precise as the unit is."""
    count, unit = _measure(count, unit)
    if unit == "Y" and count == int(count):
        return f"{datetime.date(anchor.year + int(count), 1, 1).year:04}"
    if unit in ("Y", "M"):
        year, month = divmod(anchor.year * 12 + anchor.month - 1 + int(count * (12 if unit == "Y" else 1)), 12)
        return datetime.date(year, month + 1, calendar.monthrange(year, month + 1)[1]).isoformat()[:7]
    moved = anchor + datetime.timedelta(int(count * _HOURS[unit] / 24))
    return f"{moved.isocalendar().year}-W{moved.isocalendar().week:02}" if unit == "W" else moved.isoformat()


def _time(parts: ParsedParts, anchor: datetime.date | None) -> Value | None:
    day = _date(parts, anchor) if {"days", "month"} & set(parts) else {"timex": "XXXX-XX-XX"}
    if day is None:
        return None
    if "hour" not in parts:
        return {"timex": f"{day['timex']}T{parts['part']}"}
    hour, late = int(parts["hour"]), parts.get("part") in ("AF", "EV", "NI") or parts.get("meridiem") == "PM"
    if hour == 12 and (parts.get("part") == "NI" or parts.get("meridiem") == "AM"):
        hour = 0
    elif late and hour < 12 and not (parts.get("part") == "NI" and hour < 6):
        hour += 12
    minutes = datetime.time(0 if hour == 24 else hour, int(parts.get("minute", 0))).minute + parts.get("past", 0)
    hour, minute = divmod((hour * 60 + minutes) % 1440, 60)
    return {"timex": f"{day['timex']}T{hour:02}:{minute:02}"}
