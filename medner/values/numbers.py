"""Numbers as clinicians write them."""

import re
from functools import lru_cache

_FRACTIONS = {"½": 0.5, "¼": 0.25, "¾": 0.75}


def plain(number: float) -> int | float:
    """An int where it is whole, and free of float noise."""
    number = round(number, 9)
    return int(number) if number == int(number) else number


@lru_cache(maxsize=1 << 12, typed=True)
def parse_number(text: str | float, decimal: str, counted: bool = True) -> int | float | None:
    """The number, or None if it can be read in two ways. `decimal` is the language's decimal mark;
    `counted` says that a unit follows, which makes "1.250" a thousand and more.

    >>> [parse_number(text, ",") for text in ("0,5", "1.000", "0.125", "1.5", "1/2", "1,000")]
    [0.5, 1000, 0.125, 1.5, 0.5, None]
    """
    if not isinstance(text, str):
        return text
    grouping = "." if decimal == "," else ","
    if len(text) > 24:
        return None
    if whole := re.fullmatch(r"(\d+) ?[a-z&]+ ?(\d|0\.5)", text):  # number words: "treinta y dos", "thirty-two"
        return plain(int(whole[1]) + float(whole[2]))
    if fraction := re.fullmatch(r"(\d*) ?([½¼¾])", text):
        return int(fraction[1] or 0) + _FRACTIONS[fraction[2]]
    if fraction := re.fullmatch(r"(\d)/([1-9])", text):
        return plain(int(fraction[1]) / int(fraction[2]))
    if grouped := re.fullmatch(rf"([1-9]\d{{0,2}}(?:[{grouping} ]\d{{3}})+)(?:[{decimal}](\d+))?", text):
        if counted or grouped[2] or text.endswith("00") or len(text) > 7:
            return plain(float(re.sub(r"\D", "", grouped[1]) + "." + (grouped[2] or "0")))
        return None
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{decimal}]\d\d0", text):
        return None  # thousands in the other convention, or a decimal with a needless zero
    simple = re.fullmatch(r"(\d+|(?=\.))(?:[.,'](\d+))?", text)
    return plain(float(f"{simple[1]}.{simple[2] or 0}")) if simple else None


def possible_numbers(text: str, decimal: str) -> list[float]:
    """Every number that some digits and marks can mean, the likeliest first.

    >>> possible_numbers("38'3", ","), possible_numbers("12.500", ","), possible_numbers("7,352", ",")
    ([38.3], [12500, 12.5], [7.352, 7352])
    """
    if doubtful := re.fullmatch(r"([1-9]\d{0,2})([.,])(\d{3})", text):
        whole, mark, rest = doubtful.groups()
        both = [int(whole + rest), plain(float(f"{whole}.{rest}"))]
        return both if mark != decimal or rest.endswith("0") else both[::-1]
    readings = (parse_number(text.replace("·", "'"), mark) for mark in (decimal, ",."[decimal == ","]))
    return [number for number in readings if number is not None][:1]
