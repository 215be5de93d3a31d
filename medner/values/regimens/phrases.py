"""The grammar of regimens, over the symbols of words.py, and the value of each phrase.

    n digits         k number word   h fraction   s "1-0-1"
    u unit of dose   b kg or m2      p piece      f form       r route
    t day or longer  H hour          i minute     w weekday    c a.m. or p.m.
    d "daily"        q "bid"         z "twice"    m moment of the day, M one that may also be a date

words.ROLES has the symbols of the small words between them. Punctuation stands for itself.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

from medner.document import Value
from medner.rules.parts import Parts
from medner.values.numbers import parse_number, plain
from medner.values.regimens.words import Word, symbols_of
from medner.values.timex import time_value

_RANGE = "[nkh](?:[-|>][nkh])?"
# "Three of the 10 mg", "2 x 200 mg" and "two 500 mg", but not "day 3 of 500 mg".
COUNT_OF_A_STRENGTH = "(?:(?<!t)[kh]|(?<![t?/-])n)(?=(?:<j?|X)nu)|(?<!t)k(?=nu)"
_LEADING = "[jPXe<>@]"
_MOMENT = "(?:m|(?<=[jPe/<])M|M(?=[-,&/]+[jP]*m)|(?<=[nkhpu])M(?=.*m))"
_CLOCK = "[nk](?::n)?(?![upxt/])H?(?:c|[<jP]+[mM])?"
_HOURS_APART = ("4", "6", "8", "12", "24", "48", "72")


class RegimenPhrase(NamedTuple):
    """`start` and `stop` count words."""

    kind: str
    label: str
    start: int
    stop: int


def _numbers(words: Sequence[Word], decimal: str) -> list[Any]:
    return [parse_number(word.meaning, decimal) for word in words if word.symbol in "nkhz"]


def _meanings(words: Sequence[Word], symbols: str) -> list[Any]:
    return [word.meaning for word in words if word.symbol in symbols]


def _amount(words: Sequence[Word], decimal: str) -> Value | None:
    """A strength, a count of pieces or a bare number, with what it is divided by: "5 mg/kg", "250 mg/5 ml"."""
    head, *divisors = _split(words, "/")
    numbers = _numbers(head, decimal)
    if None in numbers:
        return None
    unit = next(iter(_meanings(head, "up")), None)
    if symbols_of(head).endswith("&h"):  # "dos comprimidos y medio", or just "comprimido y medio"
        numbers = [(numbers[0] if len(numbers) > 1 else 1) + numbers[-1]]
    for *size, divisor in divisors:
        name = {"TH": "h", "TM": "min"}.get(divisor.meaning, divisor.meaning)
        count = str(size[0].meaning).replace(",", ".") if size else ""
        unit = f"{unit}/" + (f"({count}.{name})" if count.isdigit() else f"{{{count}_{name}}}" if count else name)
    if len(numbers) > 1:
        return {"amount": numbers[0], "amount_max": numbers[1], "unit": unit}
    return {"amount": numbers[0], "unit": unit}


def _combined(words: Sequence[Word], decimal: str) -> Value | None:
    numbers, units = _numbers(words, decimal), set(_meanings(words, "u"))
    if None in numbers:
        return None
    return {"amount": numbers[0], "amounts": numbers, "unit": units.pop() if len(units) == 1 else None}


def _split(words: Sequence[Word], symbol: str) -> list[list[Word]]:
    groups: list[list[Word]] = [[]]
    for word in words:
        if word.symbol == symbol:
            groups.append([])
        else:
            groups[-1].append(word)
    return groups


def _named(names: Sequence[str], numbers: Sequence[float]) -> Parts:
    return cast(Parts, dict(zip(names, numbers, strict=False)))


def _timed(kind: str, names: tuple[str, str]) -> Callable[[Sequence[Word], str], Value | None]:
    def value(words: Sequence[Word], decimal: str) -> Value | None:
        parts = _named(names, _numbers(words, decimal))
        return time_value(kind, parts | {"unit": (_meanings(words, "tHid") or ["TH"])[0]}, None, decimal, "")

    return value


def _times(words: Sequence[Word], decimal: str) -> Value | None:
    """ "Dos veces al día", and "una vez cada 3 días"."""
    split = max(i for i, word in enumerate(words) if word.symbol in "xXz") + 1
    parts = _named(("times", "times2"), _numbers(words[:split], decimal))
    parts |= _named(("n",), _numbers(words[split:], decimal))
    return time_value("SET", parts | {"unit": _meanings(words, "tHd")[0]}, None, decimal, "")


def _a_day(times: int) -> Value:
    return {"timex": "P1D", "type": "SET", "freq": f"{times}X", "per_day": times}


def _schedule(words: Sequence[Word], decimal: str) -> Value | None:
    return _of_entries(list(map(plain, words[0].meaning)), words)


def _spelt_schedule(words: Sequence[Word], decimal: str) -> Value | None:
    """ "25 mg-0-75 mg". With no zero it may be a taper."""
    entries = _numbers(words, decimal)
    return _of_entries(entries, words) if 0 in entries and None not in entries else None


def _of_entries(entries: list[float], words: Sequence[Word]) -> Value | None:
    """With a unit, the entries are amounts and not tablets."""
    times, units = sum(map(bool, entries)), set(_meanings(words, "u"))
    if not times or len(units) > 1:
        return None
    value = _a_day(times) | {"schedule": entries}
    return value | {"unit": units.pop()} if units else value


def _moments(words: Sequence[Word], decimal: str) -> Value:
    """ "Por la noche, con la cena" is one moment, and "con la cena y al acostarse" two."""
    moments: list[str] = []
    between = ""
    for word in words:
        between += word.symbol
        if word.symbol in "mM":
            if not moments or "&" in between or (word.meaning != moments[-1] and re.search("[-,/+]|^[mM]$", between)):
                moments.append(word.meaning)
            between = ""
    once: Value = {"timex": f"XXXX-XX-XXT{moments[0]}", "type": "SET", "quant": "EVERY", "per_day": 1}
    return (once if len(moments) == 1 else _a_day(len(moments))) | {"moments": moments}


def _clocks(words: Sequence[Word], decimal: str) -> Value:
    """A moment may stand among the hours: "at 8 am, noon and 8 pm"."""
    hours = [word for before, word in pairwise(words) if re.fullmatch("[^:][nk]|,m", before.symbol + word.symbol)]
    return _a_day(len(hours)) | {"moments": [str(hour.meaning) for hour in hours]}


def _weekdays(words: Sequence[Word], decimal: str) -> Value:
    days = _meanings(words, "w")
    if len(days) == 1:
        return {"timex": f"XXXX-WXX-{days[0]}", "type": "SET", "quant": "EVERY"}
    count = (days[1] - days[0]) % 7 + 1 if len(days) == 2 and _meanings(words[1:], ">") else len(days)
    return {"timex": "P1W", "type": "SET", "freq": f"{count}X"}


_every = _timed("SET", ("n", "n2"))
# Kind, label, pattern and value. At each word, the first that matches is read.
_GRAMMAR: list[tuple[str, str, str, Callable[[Sequence[Word], str], Value | None]]] = [
    ("schedule", "Frequency", "su?", _schedule),
    ("schedule", "Frequency", "[nh][up]?(?:-[nh][up]?){2,3}", _spelt_schedule),
    ("concentration", "Dose", "nu/n?u(?!/n)", _amount),
    ("combined", "Dose", "nu?(?:/n(?![Ht])u?)+", _combined),
    ("strength", "Dose", f"{_RANGE}u(?:/b)?(?:/[Hi])?(?!/[?!])", _amount),
    ("pieces", "Dose", f"(?<![mM])(?<![mM][,:])[nk]?p&h(?!p)|{_RANGE}<?p(?:&h(?![pjP<>@]*[mM]|p))?", _amount),
    ("pieces", "Dose", COUNT_OF_A_STRENGTH, _amount),
    ("times", "Frequency", f"(?:{_RANGE}[xX]|z(?:[|>]z)?)-?(?:[Pe/X]?[nk]?[tH]|d)", _times),
    ("every", "Frequency", f"[e/](?:{_RANGE})?-?[Ht]|e{_RANGE}i|e(?:n(?:[-|>]n)?)(?![-|>]n|[upt])", _every),
    ("daily", "Frequency", "(?<!D)[PX]t(?![nk<?]*n(?![jP<>@]*[mMpt]))|d|(?<=[upr])t(?![nk](?!t))", _every),
    ("daily", "Frequency", "q", lambda words, _: _a_day(words[0].meaning)),
    ("clocks", "Frequency", f"@{_CLOCK}(?:[-,&]+@?{_CLOCK}|,m(?=[,&]+@?{_CLOCK}))*", _clocks),
    ("moments", "Frequency", f"(?:{_LEADING}*|/){_MOMENT}(?:[-,&/+jPe<>@]*[mM])*", _moments),
    ("weekdays", "Frequency", f"{_LEADING}*w(?:[-,&/jP>]*w)*", _weekdays),
    ("duration", "Duration", f"(?<=D)(?:{_RANGE}|P)[tH]|{_RANGE}-?t(?!!)", _timed("DURATION", ("n", "n2"))),
    ("route", "Route", "r+", lambda *_: None),
    ("form", "Form", "[fp]", lambda *_: None),
    ("number", "Dose", f"{_RANGE}(?![!Hitbc]|:n(?![pePd/]|[j<]*m)|/[?!]|/n(?![Ht]))", _amount),
]
_HOURLY = re.compile(f"{_RANGE}-?d")
_BARE_INTERVAL = re.compile("(?:nu?)?/n(?![uHt]|/(?!r))")
_ANY = re.compile("|".join(f"({pattern})" for _, _, pattern, _ in _GRAMMAR))
_WHOLE = [(label, re.compile(pattern), value) for _, label, pattern, value in _GRAMMAR]


def phrase_at(words: Sequence[Word], symbols: str, start: int, one_ingredient: bool = False) -> RegimenPhrase | None:
    """Of a drug with `one_ingredient`, "750/12" is a strength and an interval."""
    if (hourly := _HOURLY.match(symbols, start)) and words[hourly.end() - 1].meaning == "TH":
        return RegimenPhrase("every", "Frequency", start, hourly.end())
    slash = _BARE_INTERVAL.match(symbols, start)
    if slash and not (one_ingredient or "u" in slash[0] or symbols[start - 1 : start] == "u"):
        slash = None
    if slash and words[slash.end() - 1].meaning in _HOURS_APART:
        if symbols[start] == "/":
            return RegimenPhrase("every", "Frequency", start, slash.end())
        return RegimenPhrase("strength" if "u" in slash[0] else "number", "Dose", start, slash.end() - 2)
    found = _ANY.match(symbols, start)
    if not found or not found.lastindex:
        return None
    kind, label, _, _ = _GRAMMAR[found.lastindex - 1]
    units = _meanings(words[start : found.end()], "u")
    if kind == "concentration" and units[1] != "mL":
        kind = "combined"
    return RegimenPhrase(kind, label, start, found.end())


def value_of(label: str, words: Sequence[Word], decimal: str) -> Value | None:
    """The value of words that are one whole phrase with this label. None if they are not, or are ambiguous."""
    symbols = symbols_of(words).replace("M", "m")
    if label == "Frequency" and (symbols in ("/n", "t") or (_HOURLY.fullmatch(symbols) and words[-1].meaning == "TH")):
        return _every(words, decimal)
    for own_label, pattern, value in _WHOLE:
        if own_label == label and pattern.fullmatch(symbols):
            is_pair = symbols == "nu/nu" and words[-1].meaning != "mL"
            return (_combined if is_pair else value)(words, decimal)
    return None
