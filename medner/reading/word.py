"""A Word file as a reader sees it."""

import posixpath
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from medner.errors import MednerError
from medner.reading.archives import local_name, parse_xml, read_member
from medner.reading.shown import BULLET, EMPTY_BOX, TICKED_BOX, Shown, between, refuse_scan, table_row

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("del", "moveFrom", "pPr", "rPr", "Fallback")
_HIDING = (f"{_W}strike", f"{_W}dstrike", f"{_W}vanish")
_SYMBOLS = {
    "wingdings": dict.fromkeys(("6F", "70", "71", "72", "A8"), EMPTY_BOX)
    | dict.fromkeys(("78", "FD", "FE"), TICKED_BOX),
    "symbol": {"6D": "µ", "A3": "≤", "B3": "≥", "B0": "°", "B1": "±", "AD": "↑", "AF": "↓", "61": "α", "62": "β"},
}
_LARGE_PICTURE = 360_000**2 * 200  # 200 cm², a third of a page, in Word's units
_BODY_LEVEL = "9"  # of the outline; the lower ones are headings
_DAMAGED = "it is not a Word file, or is damaged"


class _Link(NamedTuple):
    kind: str
    part: str


class _Styles(NamedTuple):
    """The ids of those that hide their text, of those that make a list, and of headings."""

    hiding: frozenset[str] = frozenset()
    listing: frozenset[str] = frozenset()
    headings: frozenset[str] = frozenset()


def word_text(archive: zipfile.ZipFile, read_embedded: Callable[[bytes], Shown]) -> Shown:
    """The body, with its tables, text boxes, embedded files and tracked insertions, between headers and footers."""
    try:
        [main] = (link.part for link in _links(archive, "").values() if link.kind == "officeDocument")
        [body] = parse_xml(read_member(archive, main), _DAMAGED).iterchildren(f"{_W}body")
    except ValueError:
        raise MednerError(_DAMAGED) from None
    reader = _Reader(archive, _links(archive, main), read_embedded)
    text = reader.text(body)
    refuse_scan(text, next(body.iter("{*}blip", "{*}imagedata"), None) is not None)
    sizes = (int(extent.get("cx", 0)) * int(extent.get("cy", 0)) for extent in body.iter("{*}extent"))
    if next(body.iter("{*}blip"), None) is not None and max(sizes, default=0) > _LARGE_PICTURE:
        reader.remarks.append("it holds a large picture, which was not read")
    shown = between(reader.parts("header"), text, reader.parts("footnotes", "endnotes", "footer"))
    return Shown(shown, tuple(reader.remarks))


def _is_on(switch: Any) -> bool:
    return switch is not None and switch.get(f"{_W}val") not in ("0", "false", "off")


def _value(element: Any, path: str) -> str:
    found = element.find(path)
    return "" if found is None else str(found.get(f"{_W}val", ""))


def _links(archive: zipfile.ZipFile, part: str) -> dict[str, _Link]:
    """The parts that one refers to, by id."""
    folder, name = posixpath.split(part)
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.namelist():
        return {}
    return {
        link.get("Id"): _Link(
            link.get("Type", "").rpartition("/")[2],
            posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", "")))).lstrip("/"),
        )
        for link in parse_xml(read_member(archive, listing), _DAMAGED)
        if link.get("TargetMode") != "External"
    }


@lru_cache(maxsize=4)
def _styles(content: bytes) -> _Styles:
    """A hospital's notes share a template, whose styles outweigh any note."""

    def having(properties: Iterable[Any]) -> frozenset[str]:
        return frozenset(style.get(f"{_W}styleId") for one in properties for style in one.iterancestors(f"{_W}style"))

    styles = parse_xml(content, _DAMAGED)
    lists = (numbering for numbering in styles.iter(f"{_W}numPr") if _value(numbering, f"{_W}numId") != "0")
    levels = (level for level in styles.iter(f"{_W}outlineLvl") if level.get(f"{_W}val") != _BODY_LEVEL)
    return _Styles(having(filter(_is_on, styles.iter(*_HIDING))), having(lists), having(levels))


class _Reader:
    def __init__(
        self, archive: zipfile.ZipFile, links: dict[str, _Link], read_embedded: Callable[[bytes], Shown]
    ) -> None:
        self._archive, self._links, self._read_embedded = archive, links, read_embedded
        self._hiding_styles, self._list_styles, self._heading_styles = next(
            map(_styles, self._contents("styles")), _Styles()
        )
        self.remarks: list[str] = []

    def _contents(self, *kinds: str) -> Iterator[bytes]:
        return (read_member(self._archive, link.part) for link in self._links.values() if link.kind in kinds)

    def parts(self, *kinds: str) -> list[str]:
        return [self.text(parse_xml(content, _DAMAGED)).strip("\n") + "\n" for content in self._contents(*kinds)]

    def text(self, element: Any) -> str:
        return "".join(self._pieces(element))

    def _pieces(self, element: Any) -> Iterator[str]:
        name = local_name(element)
        if name == "t":
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "p":
            yield self._paragraph(element)
        elif name == "tr":
            yield table_row(map(self.text, element.iterchildren(f"{_W}tc", f"{_W}sdt")))
        elif name == "checkBox":
            state = next(element.iterchildren(f"{_W}checked"), element.find(f"{_W}default"))
            yield TICKED_BOX if _is_on(state) else EMPTY_BOX
        elif name == "sym":
            font, code = element.get(f"{_W}font", "").lower(), element.get(f"{_W}char", "")
            yield _SYMBOLS.get(font, {}).get(code[-2:].upper(), " ")
        elif name == "altChunk":
            text, remarks = self._read_embedded(read_member(self._archive, self._links[element.get(_LINK)].part))
            self.remarks += remarks
            yield text + "\n"
        elif name not in _NOT_SHOWN and not (name == "r" and self._is_hidden(element)):
            for child in element:
                yield from self._pieces(child)

    def _paragraph(self, paragraph: Any) -> str:
        text = "".join(map(self.text, paragraph))
        if not text.strip():
            # What was struck out leaves no blank line, which would end a section.
            return "" if next(paragraph.iter(f"{_W}t", f"{_W}delText"), None) is not None and not text else "\n"
        numbering = _value(paragraph, f"{_W}pPr/{_W}numPr/{_W}numId")
        style = _value(paragraph, f"{_W}pPr/{_W}pStyle")
        is_numbered = numbering != "0" if numbering else style in self._list_styles
        return f"{BULLET}{text}\n" if is_numbered and style not in self._heading_styles else f"{text}\n"

    def _is_hidden(self, run: Any) -> bool:
        if (properties := run.find(f"{_W}rPr")) is not None:
            if switches := list(properties.iterchildren(*_HIDING)):
                return any(map(_is_on, switches))
            if _value(properties, f"{_W}rStyle") in self._hiding_styles:
                return True
        return bool(self._hiding_styles) and _value(run.getparent(), f"{_W}pPr/{_W}pStyle") in self._hiding_styles
