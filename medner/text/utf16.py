"""Offsets in UTF-16 units, as Java and JavaScript count them."""

import re
from bisect import bisect_left

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Utf16:
    """
    >>> Utf16("😷 tos").units(2), Utf16("😷 tos").points(3)
    (3, 2)
    """

    def __init__(self, text: str) -> None:
        self._in_points = [match.start() for match in _ASTRAL.finditer(text)]
        self._in_units = [start + before for before, start in enumerate(self._in_points)]

    def units(self, points: int) -> int:
        return points + bisect_left(self._in_points, points)

    def points(self, units: int) -> int:
        return units - bisect_left(self._in_units, units)
