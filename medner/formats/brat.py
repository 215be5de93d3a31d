"""BRAT standoff: entities, attributes, relations, codes and values."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from medner.disk import read_text
from medner.document import LINE_BREAKS, Concept, Document, Entity, Relation
from medner.errors import MednerError
from medner.formats.reading import SHIFTED, UNKNOWN_SYSTEM, ParsedDocument, numbered_lines

_CUI = re.compile(r"C\d{7}")
_NOTE_SEPARATOR = re.compile(rf" \| | \+ (?={_CUI.pattern})")
_NOT_IN_NOTE = re.compile(f"[{LINE_BREAKS}\t|]")


def to_brat(doc: Document) -> str:
    lines = []
    attributes = notes = 0
    for entity in doc.entities:
        offsets = ";".join([f"{start} {end}" for start, end in entity.fragments])
        lines.append(f"{entity.id}\t{_name(entity.label)} {offsets}\t{entity.surface}\n")
        for name, value in entity.attributes.items():
            attributes += 1
            lines.append(f"A{attributes}\t{_name(name)} {entity.id} {_name(value)}".rstrip() + "\n")
        if entity.concepts:
            notes += 1
            lines.append(f"#{notes}\tAnnotatorNotes {entity.id}\t{' | '.join(map(_note, entity.concepts))}\n")
        if entity.value:
            notes += 1
            lines.append(f"#{notes}\tValue {entity.id}\t{json.dumps(entity.value)}\n")
    for number, relation in enumerate(doc.relations, 1):
        lines.append(f"R{number}\t{_name(relation.label)} Arg1:{relation.head.id} Arg2:{relation.tail.id}\t\n")
    return "".join(lines)


def _name(name: str) -> str:
    """A space would end it."""
    return "_".join(name.split())


def _note(concept: Concept) -> str:
    bare = concept.system == "UMLS" and _CUI.fullmatch(concept.code)
    code = concept.code if bare else f"{concept.system}:{concept.code}"
    fields = [code, concept.name, concept.type] if concept.type or "; " in concept.name else [code, concept.name]
    return _NOT_IN_NOTE.sub(" ", "; ".join(fields if any(fields[1:]) else [code]))


def _concepts(note: str) -> Iterator[Concept]:
    for part in _NOTE_SEPARATOR.split(note):
        code, _, described = part.lstrip().partition("; ")
        name, _, kind = described.rpartition("; ") if "; " in described else (described, "", "")
        cuis = re.findall(rf"\b{_CUI.pattern}\b", part)
        if _CUI.fullmatch(code):
            yield Concept("UMLS", cuis.pop(0), name, type=kind)
        elif coded := re.fullmatch(r"([^:]+):(\S.*)", code):
            yield Concept(coded[1], coded[2], name, type=kind)
            continue
        elif named := re.fullmatch(r"(.+); (\d+)", part.strip()):
            yield Concept(UNKNOWN_SYSTEM, named[2], named[1])  # MEDSPANER's way, which does not say SNOMED CT or OMOP
        # Annotators also type "Fever (C0015967)", or forget a separator.
        yield from (Concept("UMLS", cui) for cui in cuis)


def from_brat(text: str, ann: str, source: str = "the annotations") -> Document:
    """Events, equivalences and free-text notes have no place in a Document and are left out."""
    return parse_brat(text, ann, source).document()


def parse_brat(text: str, ann: str, source: str) -> ParsedDocument:
    reading = ParsedDocument(Document(text), "brat", source)
    entities: dict[str, Entity | None] = {}  # None for a faulty one, whose attributes are no further fault
    lines = [(number, line) for number, line in numbered_lines(ann) if line.strip()]
    for number, line in sorted(lines, key=lambda numbered: not numbered[1].startswith("T")):
        with reading.parsing("not a BRAT standoff line", number):
            key, body, tail = [*line.split("\t", 2), ""][:3]
            kind, *arguments = body.split()
            if key[0] != "T":
                _read_link(reading, entities, key[0], kind, arguments, tail)
                continue
            if key in entities:
                raise MednerError("its id is used twice")
            entities[key] = None
            entities[key] = entity = _entity(reading.doc, key, kind, arguments, tail)
            reading.lines[entity] = number
    reading.doc.entities = list(reading.lines)
    return reading


def _entity(doc: Document, key: str, label: str, offsets: list[str], surface: str) -> Entity:
    fragments = [(int(start), int(end)) for start, end in map(str.split, " ".join(offsets).split(";"))]
    entity = doc.entity(label, sorted(fragments), id=key)
    if surface.split() != " ".join([doc.text[start:end] for start, end in fragments]).split():  # in the file's order
        raise MednerError(f"{SHIFTED}; was the .txt changed or re-saved?")
    return entity


def _read_link(
    reading: ParsedDocument,
    entities: Mapping[str, Entity | None],
    sort: str,
    kind: str,
    arguments: list[str],
    tail: str,
) -> None:
    """Any line but an entity's."""
    if sort not in "E*AMRN#":
        raise ValueError
    if sort in "E*":
        reading.left_out["events" if sort == "E" else "equivalences"] += 1
        return
    keys = [argument.split(":")[1] for argument in arguments] if sort == "R" else [arguments[0]]
    if any(key[0] in "ER" for key in keys):
        reading.left_out["annotations on events or relations"] += 1
        return
    if not all(key in entities for key in keys):
        raise MednerError("it names an entity that no T line defines")
    named = [entity for key in keys if (entity := entities[key])]
    if len(named) < len(keys):
        return
    if sort == "R":
        head, dependent = named
        reading.doc.relations.append(Relation(kind, head, dependent))
    else:
        _describe(reading, named[0], sort, kind, arguments, tail)


def _describe(reading: ParsedDocument, entity: Entity, sort: str, kind: str, arguments: list[str], tail: str) -> None:
    """Read an attribute (A or M), a normalisation (N) or a note (#)."""
    if sort in "AM":
        value = " ".join(arguments[1:2])
        if entity.attributes.setdefault(kind, value) != value:
            reading.left_out["second values of an attribute"] += 1
    elif sort == "N":
        system, code = arguments[1].split(":", 1)
        entity.concepts.append(Concept(system, code, tail))
    elif kind == "Value":
        entity.value = json.loads(tail)
    elif concepts := list(_concepts(tail)):
        entity.concepts += concepts
    elif tail.strip():
        reading.left_out["free-text notes"] += 1


def brat_text(path: Path) -> str:
    """brat counts a byte-order mark as a character."""
    text = read_text(path)
    return "\ufeff" + text if path.read_bytes().startswith(codecs.BOM_UTF8) else text


def declared_names(conf: Path) -> dict[str, set[str]]:
    """What each section of an `annotation.conf` declares, such as `{"entities": {"DISO"}}`."""
    sections: dict[str, set[str]] = {}
    names: set[str] = set()
    for line in map(str.strip, read_text(conf).splitlines()):
        if line.startswith("["):
            names = sections.setdefault(line.strip("[]").lower(), set())
        elif line and line[0] not in "#<-":
            names.add(line.split()[0].lstrip("!"))
    return sections


def _attribute_line(name: str, values: Iterable[str]) -> str:
    listed = "|".join(sorted(filter(None, map(_name, values))))
    return f"{_name(name)}\tArg:<ENTITY>" + (f", Value:{listed}" if listed else "")


def annotation_conf(labels: Iterable[str], attributes: Mapping[str, Iterable[str]], relations: Iterable[str]) -> str:
    """The `annotation.conf` that lets brat open and edit these annotations."""
    return "\n".join(
        [
            "[entities]",
            *sorted(map(_name, labels)),
            "\n[relations]",
            "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>",
            *(f"{_name(relation)}\tArg1:<ENTITY>, Arg2:<ENTITY>" for relation in sorted(relations)),
            "\n[events]",
            "\n[attributes]",
            *(_attribute_line(name, attributes[name]) for name in sorted(attributes)),
            "",
        ]
    )
