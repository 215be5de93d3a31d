"""HL7: the narrative of a CDA document, and the text of a version 2 message."""

import base64
import re
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

from medner.errors import MednerError
from medner.reading.archives import local_name, parse_xml
from medner.reading.html import html_text
from medner.reading.shown import Shown

_CDA = re.compile(r"<(?:\w+:)?ClinicalDocument[\s>]")
_AS_HTML = {"paragraph": "div", "caption": "div", "list": "div", "item": "li", "table": "div", "footnote": "div"}
_AS_HTML |= {name: name for name in ("br", "tr", "td", "th", "sup")}
_TEXT_TYPES = ("TX", "FT", "ST")


def is_cda(text: str) -> bool:
    return text.lstrip().startswith("<") and bool(_CDA.search(text))


def cda_text(markup: str, read_attachment: Callable[[bytes], Shown]) -> Shown:
    """Each section's title and narrative. Its coded entries only repeat them."""
    root = parse_xml(re.sub(r"^\s*<\?xml[^>]*>", "", markup).encode(), "its XML is damaged or cut short")
    if (body := root.find(".//{*}nonXMLBody/{*}text")) is not None:
        return _attachment(body, read_attachment)
    parts = []
    for section in root.iter("{*}section"):
        # A subsection stays under its section's title, which may say whose findings these are.
        is_outermost = next(section.iterancestors("{*}section"), None) is None
        if is_outermost:
            parts.append("<hr>")
        parts += [f"<div>{''.join(_as_html(part))}</div>" for part in section.iterchildren("{*}title", "{*}text")]
    if not (text := html_text("".join(parts))):
        raise MednerError("the CDA document has no narrative")
    return Shown(text)


def _attachment(body: Any, read: Callable[[bytes], Shown]) -> Shown:
    content = "".join(body.itertext())
    if not content.strip() or body.get("compression"):
        raise MednerError("the CDA document's body is compressed, or is only a link to another file")
    try:
        data = base64.b64decode(content) if body.get("representation") == "B64" else content.encode()
    except ValueError:
        raise MednerError("the CDA document's body is damaged") from None
    return read(data)


def _as_html(element: Any) -> Iterator[str]:
    tag = _AS_HTML.get(local_name(element), "span")
    if element.get("revised") == "delete":
        return
    # Narrative without markup of its own is often laid out in lines.
    keeps_lines = local_name(element) == "text" and not len(element)
    yield f'<{tag} style="white-space: pre">' if keeps_lines else f"<{tag}>"
    yield escape(element.text or "")
    for child in element:
        yield from _as_html(child)
        yield escape(child.tail or "")
    yield f"</{tag}>"


def is_message(text: str) -> bool:
    return text.lstrip().startswith("MSH|^~\\&")


def message_text(message: str) -> Shown:
    """
    >>> message_text("MSH|^~\\\\&|HIS\\rOBX|1|TX|N||Niega tos\\\\.br\\\\Asma||").text
    'Niega tos\\nAsma'
    """
    lines, others = [], 0
    for fields in (segment.split("|") + [""] * 5 for segment in re.split(r"[\r\n]+", message.strip())):
        if fields[0] == "NTE":
            lines.append(fields[3])
        elif fields[0] == "OBX" and fields[2] in _TEXT_TYPES:
            lines.append(fields[5])
        else:
            others += fields[0] == "OBX"
    if not any(lines):
        raise MednerError("the HL7 message has no text in its OBX or NTE segments")
    escapes = {".br": "\n", ".sp": "\n", "F": "|", "S": "^", "T": "&", "R": "~", "E": "\\", "H": "", "N": ""}
    text = "\n".join(lines).replace("~", "\n")
    text = re.sub(r"\\(\.br|\.sp|[FSTREHN])\\", lambda found: escapes[found[1]], text)
    return Shown(text, ("the message's coded and numeric results were not read",) if others else ())
