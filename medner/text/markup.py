"""Read through the HTML tags and character references that an export leaves in a text."""

import html
import re
from bisect import bisect_left, bisect_right
from html.entities import html5
from typing import NamedTuple

_LINES = "br|p|div|li|ul|ol|tr|table|tbody|thead|h[1-6]|hr|html|body"
_CELLS = "td|th"
_INLINE = "b|i|u|em|strong|span|font|a|sup|sub|small|mark|o:p"
# Only HTML's own names and well-formed attributes make a tag, so that "PA <120 y >80" and "a<b y c>d" stay prose.
_ATTRIBUTES = r"""(?:\s{1,20}[\w:-]{1,40}=(?:"[^"<>]{0,500}"|'[^'<>]{0,500}'|[^\s"'<>]{1,100})){0,20}"""
_MARKUP = re.compile(
    rf"</?(?:(?P<line>{_LINES})|(?P<cell>{_CELLS})|{_INLINE}){_ATTRIBUTES}\s{{0,20}}/?>"
    r"|&(?P<reference>#\d{1,7}|#x[0-9a-f]{1,6}|[a-z][a-z0-9]{1,30});",
    re.IGNORECASE,
)


class _Piece(NamedTuple):
    """A tag or a reference: where it ends in what is shown, and where it stands in the text."""

    shown_end: int
    start: int
    end: int


class ShownMarkup(NamedTuple):
    """A text as a browser would show it, with the way back to the offsets of the original."""

    text: str
    starts: list[int]  # of each piece, in what is shown
    pieces: list[_Piece]

    def start(self, offset: int) -> int:
        """Where the word that starts at this offset does so in the original."""
        place = bisect_right(self.starts, offset) - 1
        if place < 0:
            return offset
        piece = self.pieces[place]
        return piece.start if offset < piece.shown_end else piece.end + offset - piece.shown_end

    def end(self, offset: int) -> int:
        place = bisect_left(self.starts, offset) - 1
        if place < 0:
            return offset
        piece = self.pieces[place]
        return piece.end + offset - piece.shown_end


def without_markup(text: str) -> ShownMarkup | None:
    """None, if the text has none.

    >>> shown = without_markup("Es <b>al&eacute;rgico</b>")
    >>> shown.text, shown.start(3), shown.end(11)
    ('Es alérgico', 6, 21)
    >>> without_markup("PA <120 y >80") is None
    True
    """
    if "<" not in text and "&" not in text:
        return None
    parts, starts, pieces = [], [], []
    reached = length = 0
    line_is_open = False
    for found in _MARKUP.finditer(text):
        between = text[reached : found.start()]
        shown = _shown(found, line_is_open or bool(between.strip()), between)
        if shown is None:
            continue
        line_is_open = not found["line"] and (line_is_open or bool((between + shown).strip()))
        parts += [between, shown]
        starts.append(length + len(between))
        length += len(between) + len(shown)
        pieces.append(_Piece(length, *found.span()))
        reached = found.end()
    return ShownMarkup("".join([*parts, text[reached:]]), starts, pieces) if pieces else None


def _shown(found: re.Match[str], line_is_open: bool, before: str) -> str | None:
    """What a tag or a reference shows as. Tags in a row, or beside a line break, end the line once."""
    if name := found["reference"]:
        character = html.unescape(found[0]) if name[0] == "#" or f"{name};" in html5 else ""
        return character if len(character) == 1 else None
    if found["line"]:
        beside_a_break = before.rstrip(" \t")[-1:] == "\n" or found.string[found.end() : found.end() + 1] in (
            "\r",
            "\n",
        )
        return "\n" if line_is_open and not beside_a_break else " "
    return "\t" if found["cell"] else ""
