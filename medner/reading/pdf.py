"""A PDF's pages as lines with their places. `layout` puts them in reading order."""

import ctypes
import re
from collections.abc import Iterator
from typing import Any

from medner.errors import MednerError
from medner.reading.layout import flowing_text
from medner.reading.pages import Line, Page, PlacedWord
from medner.reading.shown import Shown

_WORD_OR_BREAK = re.compile(r"[^\s\ufffe]+\ufffe?|\n")  # PDFium puts U+FFFE for a hyphen and its line break
_FEWEST_CHARACTERS = 50  # with less in its middle, a page that is mostly picture is a scan with a stamp
_PICTURED, _STAMPED_MARGIN = 0.4, 0.12  # of a page
_THIN = 2.5  # points

Box = tuple[float, float, float, float]  # left, bottom, right, top


def pdf_text(data: bytes) -> Shown:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            read = [_read(page) for page in pdf]
    except pypdfium2.PdfiumError:
        raise MednerError("it is not a PDF, or is damaged or has a password") from None
    unread = [str(number) for number, (_, is_picture) in enumerate(read, 1) if is_picture]
    text = flowing_text([page for page, _ in read])
    if not text or len(unread) == len(read):
        raise MednerError("the PDF has no text of its own; if it is a scan, run OCR on it first")
    remark = f"page {', '.join(unread)} is a scan or a picture, and was not read"
    return Shown(text, (remark,) if unread else ())


def _read(page: Any) -> tuple[Page, bool]:
    """Its lines, and whether it is a picture."""
    left, bottom, right, top = page.get_bbox()
    strokes = list(_thin_strokes(page))
    found = Page(right - left, bottom, top)
    for line, is_upright in _lines(page.get_textpage()):
        if not is_upright:
            found.sideways.append(line.text)
        elif words := _not_struck(line, strokes) if strokes else line.words:
            if found.lines and _is_rest_of(found.lines[-1], line):
                words = _rejoined(found.lines.pop(), words)
            found.lines.append(Line(words))
        else:
            found.struck.append(line)
    return found, _is_picture(page, found)


def _is_rest_of(line: Line, rest: Line) -> bool:
    """PDFium ends a line at a raised or lowered figure, as in "m²"."""
    height = max(line.height, rest.height)
    return abs(rest.bottom - line.bottom) < height / 2 and -height / 4 < rest.left - line.right < height


def _rejoined(line: Line, rest: list[PlacedWord]) -> list[PlacedWord]:
    *words, last = line.words
    if rest[0].left - last.right > line.height / 8:
        return [*line.words, *rest]
    return [*words, last._replace(text=last.text + rest[0].text, right=rest[0].right), *rest[1:]]


def _lines(text_page: Any) -> Iterator[tuple[Line, bool]]:
    from pypdfium2 import raw

    handle, count = text_page.raw, text_page.count_chars()
    text = text_page.get_text_range()
    if len(text) != count:  # it left something out, so its places are not PDFium's
        codes = (raw.FPDFText_GetUnicode(handle, place) for place in range(count))
        text = "".join("\ufffe" if code == 2 else chr(code or 32) for code in codes)
    first, last, box_of = raw.FS_RECTF(), raw.FS_RECTF(), raw.FPDFText_GetLooseCharBox
    words: list[PlacedWord] = []
    start = 0
    for found in _WORD_OR_BREAK.finditer(text + "\n"):
        word = found[0]
        if word != "\n":
            start = start if words else found.start()
            box_of(handle, found.start(), first)
            box_of(handle, found.end() - 1, last)
            words.append(PlacedWord(_spelt(word), first.left, last.right, first.bottom, first.top))
        if words and word.endswith(("\n", "\ufffe")):
            angle = raw.FPDFText_GetCharAngle(handle, start)
            yield Line(words), not 1 < angle < 5.3  # in radians; italics can lean a little
            words = []


def _spelt(word: str) -> str:
    if word.isascii():
        return word
    whole = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "•" if len(whole) == 1 and "\uf000" <= whole <= "\uf0ff" else whole.replace("\ufffe", "\u00ad")


def _thin_strokes(page: Any) -> Iterator[Box]:
    from pypdfium2 import raw

    edges = [ctypes.c_float() for _ in range(4)]
    for place in range(raw.FPDFPage_CountObjects(page.raw)):
        drawn = raw.FPDFPage_GetObject(page.raw, place)
        if raw.FPDFPageObj_GetType(drawn) == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetBounds(drawn, *edges):
            left, bottom, right, top = (edge.value for edge in edges)
            if top - bottom < _THIN < right - left:
                yield left, bottom, right, top


def _not_struck(line: Line, strokes: list[Box]) -> list[PlacedWord]:
    """A stroke through the middle of a line strikes words out, unless it runs past the line, as a chart's grid does."""
    low, high = line.bottom + 0.3 * line.height, line.bottom + 0.65 * line.height
    through = [
        (left, right)
        for left, bottom, right, top in strokes
        if low < (bottom + top) / 2 < high and line.left - line.height < left and right < line.right + line.height
    ]
    kept: list[PlacedWord] = []
    for word in line.words:
        if not any(left < (word.left + word.right) / 2 < right for left, right in through):
            kept.append(word)
        elif kept:  # the room that it leaves is no gap between two cells
            kept[-1] = kept[-1]._replace(right=word.right)
    return kept


def _is_picture(page: Any, found: Page) -> bool:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    middle = [line.text for line in found.lines if not found.margin_of(line, _STAMPED_MARGIN)]
    if sum(map(len, middle)) >= _FEWEST_CHARACTERS:
        return False
    if not (found.lines or found.sideways):
        return next(page.get_objects(), None) is not None
    boxes = [image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE])]
    pictured = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(pictured > _PICTURED * found.width * (found.top - found.bottom))
