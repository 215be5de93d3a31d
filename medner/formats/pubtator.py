"""PubTator: a title, an abstract and a line a mention, with offsets over the title, one space and the abstract."""

import re
from collections.abc import Iterator

from medner.document import Concept, Document, Section
from medner.errors import MednerError

HEADING = re.compile(r"([^|\t\r\n]+)\|([ta])\|(.*)")
DOCUMENT_RELATIONS = "document_relations"  # the record that holds relations between codes, which have no mention
_TITLE = "title"
_BARE_CODES = {"MeSH": re.compile(r"[CD]\d{6}(\d{3})?"), "UMLS": re.compile(r"C\d{7}")}
_UNKNOWN = "unknown"


def from_pubtator(content: str, source: str = "the annotations") -> list[Document]:
    """A record that is repeated word for word is read once."""
    documents = []
    seen = set()
    for record in _records(content):
        if (lines := tuple(sorted(line for _, line in record))) in seen:
            continue
        seen.add(lines)
        doc = Document("")
        for number, line in record:
            try:
                _read_line(doc, line)
            except MednerError as error:
                raise MednerError(f"{source}, line {number}: {error}") from None
            except (ValueError, IndexError):
                raise MednerError(f"{source}, line {number}: not a PubTator line") from None
        doc.settle()
        documents.append(doc)
    return documents


def _records(content: str) -> Iterator[list[tuple[int, str]]]:
    record: list[tuple[int, str]] = []
    for number, line in enumerate(re.split("\r\n|\r|\n", content), 1):
        if record and (heading := HEADING.fullmatch(line)) and heading[2] == "t":
            yield record
            record = []
        if line.strip():
            record.append((number, line))
    if record:
        yield record


def _read_line(doc: Document, line: str) -> None:
    heading = HEADING.fullmatch(line)
    if heading and heading[2] == "t":
        doc.id, doc.text = heading[1], heading[3]
        doc.sections = [Section(_TITLE, 0, 0, len(doc.text))]
        return
    name, *fields = heading.groups() if heading else line.split("\t")
    if not fields:
        raise ValueError
    if name != doc.id:
        raise MednerError("its id is not that of the title line above it")
    if heading:
        doc.text += f" {heading[3]}" if heading[3] else ""
    elif fields[0].lstrip("-").isdigit():
        start, end, surface, label, codes = [*fields, ""][:5]
        if not label.strip():
            raise ValueError
        entity = doc.entity(label.strip(), [(int(start), int(end))], concepts=list(_concepts(codes)))
        # The NCBI's tools write a quotation mark in a mention as a space.
        if surface.replace('"', " ").split() != entity.text.replace('"', " ").split():
            raise MednerError("its text is not what stands at its offsets")
        doc.entities.append(entity)
    else:
        label, head, tail = fields[:3]
        doc.records.setdefault(DOCUMENT_RELATIONS, []).append({"label": label, "head": head, "tail": tail})


def _concepts(codes: str) -> Iterator[Concept]:
    for code in map(str.strip, re.split("[|+]", codes)):
        system, _, local = code.partition(":")
        if local:
            yield Concept("MeSH" if system.upper() == "MESH" else system, local)
        elif code not in ("", "-", "-1"):
            yield Concept(next((name for name, form in _BARE_CODES.items() if form.fullmatch(code)), _UNKNOWN), code)
