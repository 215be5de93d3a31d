"""PubTator: a title, an abstract and a line a mention, with offsets over the title, one space and the abstract."""

import re
from collections.abc import Iterator

from medner.document import LINE_BREAKS, Concept, Document, Section
from medner.errors import MednerError
from medner.formats.reading import SHIFTED, UNKNOWN_SYSTEM, ParsedDocument, numbered_lines

_HEADING = re.compile(r"([^|\t\r\n]+)\|([ta])\|(.*)")
_DOCUMENT_RELATIONS = "document_relations"  # the record that holds relations between codes, which have no mention
_TITLE = "title"
_BARE_CODES = {"MeSH": re.compile(r"[CD]\d{6}(\d{3})?"), "UMLS": re.compile(r"C\d{7}")}
_NOT_IN_LINE = re.compile(f"[{LINE_BREAKS}\t]")


def to_pubtator(doc: Document) -> str:
    """Each line break becomes a space, so offsets hold. Without a title, the first line stands as one."""
    text = _NOT_IN_LINE.sub(" ", doc.text)
    ends = [section.end for section in doc.sections if section.label == _TITLE and section.start == 0]
    cut = ends[0] if ends else found.start() if (found := _NOT_IN_LINE.search(doc.text)) else len(text)
    if text[cut : cut + 1] != " " or cut + 1 == len(text):
        cut = len(text)
    lines = [f"{doc.id}|t|{text[:cut]}", f"{doc.id}|a|{text[cut + 1 :]}"]
    for entity in doc.entities:
        codes = "|".join(map(_code, entity.concepts)) or "-1"
        fields = (doc.id, entity.start, entity.end, text[entity.start : entity.end], entity.label, codes)
        lines.append("\t".join(_NOT_IN_LINE.sub(" ", str(field)) for field in fields))
    lines += [f"{doc.id}\t{r['label']}\t{r['head']}\t{r['tail']}" for r in doc.records.get(_DOCUMENT_RELATIONS, [])]
    return "\n".join(lines) + "\n\n"


def _code(concept: Concept) -> str:
    bare = [(found.system, found.code) for found in _concepts(concept.code)] == [(concept.system, concept.code)]
    return concept.code if bare else f"{concept.system}:{concept.code}"


def is_pubtator(content: str) -> bool:
    return any(_HEADING.match(line) for line in content[:20_000].splitlines()[:20])


def parse_pubtator(content: str, source: str) -> Iterator[ParsedDocument]:
    """A record that is repeated word for word is read once."""
    seen = set()
    for record in _records(content):
        if (lines := hash(tuple(sorted(line for _, line in record)))) in seen:
            continue
        seen.add(lines)
        reading = _read_record(record, source)
        if reading.faults:  # the offsets may not count spaces that an editor left after the title
            trimmed = _read_record([(number, line.rstrip(" ")) for number, line in record], source)
            reading = reading if trimmed.faults else trimmed
        yield reading


def _read_record(record: list[tuple[int, str]], source: str) -> ParsedDocument:
    reading = ParsedDocument(Document(""), "pubtator", source, record[0][0])
    for number, line in record:
        with reading.parsing("not a PubTator line", number):
            _read_line(reading, number, line)
    reading.doc.settle()
    return reading


def _records(content: str) -> Iterator[list[tuple[int, str]]]:
    record: list[tuple[int, str]] = []
    for number, line in numbered_lines(content):
        if record and (heading := _HEADING.fullmatch(line)) and heading[2] == "t":
            yield record
            record = []
        if line.strip():
            record.append((number, line))
    if record:
        yield record


def _read_line(reading: ParsedDocument, number: int, line: str) -> None:
    doc, heading = reading.doc, _HEADING.fullmatch(line)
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
        _read_mention(reading, number, fields)
    else:
        _read_relation(reading, fields)


def _read_mention(reading: ParsedDocument, number: int, fields: list[str]) -> None:
    start, end, surface, label, codes = [*fields, ""][:5]
    if not label.strip():
        raise ValueError
    entity = reading.doc.entity(label.strip(), [(int(start), int(end))], concepts=list(_concepts(codes)))
    # The NCBI's tools write a quotation mark in a mention as a space.
    if surface.replace('"', " ").split() != entity.text.replace('"', " ").split():
        raise MednerError(SHIFTED)
    reading.doc.entities.append(entity)
    reading.lines[entity] = number
    if any(fields[5:]):
        reading.left_out["parts of composite mentions"] += 1


def _read_relation(reading: ParsedDocument, fields: list[str]) -> None:
    label, head, tail = fields[:3]
    if len(fields) > 4 or not label.strip():
        raise ValueError
    if any(fields[3:]):
        reading.left_out["notes on relations"] += 1
    reading.doc.records.setdefault(_DOCUMENT_RELATIONS, []).append({"label": label, "head": head, "tail": tail})


def _concepts(codes: str) -> Iterator[Concept]:
    for code in map(str.strip, re.split("[|+]", codes)):
        system, _, local = code.partition(":")
        if local:
            yield Concept("MeSH" if system.upper() == "MESH" else system, local)
        elif code not in ("", "-", "-1"):
            systems = (name for name, form in _BARE_CODES.items() if form.fullmatch(code))
            yield Concept(next(systems, UNKNOWN_SYSTEM), code)
