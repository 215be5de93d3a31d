"""BRAT standoff: entities, attributes, relations, codes and values."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from medner.document import LINE_BREAKS, Concept, Document, Entity, Relation
from medner.errors import MednerError
from medner.text.files import read_text

_CUI = re.compile(r"C\d{7}")
_NOTE_SEPARATOR = re.compile(rf" \| | \+ (?={_CUI.pattern})")
_NOT_IN_NOTE = re.compile(f"[{LINE_BREAKS}\t|]")


def to_brat(doc: Document) -> str:
    lines = []
    attributes = notes = 0
    for entity in doc.entities:
        offsets = ";".join([f"{start} {end}" for start, end in entity.fragments])
        lines.append(f"{entity.id}\t{entity.label} {offsets}\t{_surface(doc, entity.fragments)}\n")
        for name, value in entity.attributes.items():
            attributes += 1
            lines.append(f"A{attributes}\t{name} {entity.id} {value}".rstrip() + "\n")
        if entity.concepts:
            notes += 1
            lines.append(f"#{notes}\tAnnotatorNotes {entity.id}\t{' | '.join(map(_note, entity.concepts))}\n")
        if entity.value:
            notes += 1
            lines.append(f"#{notes}\tValue {entity.id}\t{json.dumps(entity.value)}\n")
    for number, relation in enumerate(doc.relations, 1):
        lines.append(f"R{number}\t{relation.label} Arg1:{relation.head.id} Arg2:{relation.tail.id}\t\n")
    return "".join(lines)


def _surface(doc: Document, fragments: Iterable[tuple[int, int]]) -> str:
    return " ".join([doc.text[start:end] for start, end in fragments])


def _note(concept: Concept) -> str:
    bare = concept.system == "UMLS" and _CUI.fullmatch(concept.code)
    code = concept.code if bare else f"{concept.system}:{concept.code}"
    fields = [code, concept.name, concept.type] if concept.type or "; " in concept.name else [code, concept.name]
    return _NOT_IN_NOTE.sub(" ", "; ".join(fields if any(fields[1:]) else [code]))


def _concepts(note: str) -> Iterator[Concept]:
    for part in _NOTE_SEPARATOR.split(note):
        code, _, described = part.lstrip().partition("; ")
        name, _, kind = described.rpartition("; ") if "; " in described else (described, "", "")
        if _CUI.fullmatch(code):
            yield Concept("UMLS", code, name, type=kind)
        elif coded := re.fullmatch(r"([^:]+):(\S.*)", code):
            yield Concept(coded[1], coded[2], name, type=kind)
        elif named := re.fullmatch(
            r"(.+); (\d+)", part.strip()
        ):  # MEDSPANER's way, which does not say SNOMED CT or OMOP
            yield Concept("unknown", named[2], named[1])


def from_brat(text: str, ann: str, source: str = "the annotations") -> Document:
    """Events, equivalences and free-text notes have no place in a Document and are left out."""
    doc = Document(text)
    entities: dict[str, Entity] = {}
    lines = [(number, line) for number, line in enumerate(re.split("\r\n|\r|\n", ann), 1) if line.strip()]
    for number, line in sorted(lines, key=lambda numbered: not numbered[1].startswith("T")):
        try:
            _read_line(doc, entities, line)
        except MednerError as error:
            raise MednerError(f"{source}, line {number}: {error}") from None
        except KeyError:
            raise MednerError(f"{source}, line {number}: it names an entity that no T line defines") from None
        except (ValueError, IndexError):
            raise MednerError(f"{source}, line {number}: not a BRAT standoff line") from None
    doc.entities = list(entities.values())
    return doc


def _read_line(doc: Document, entities: dict[str, Entity], line: str) -> None:
    key, body, *rest = line.split("\t", 2)
    kind, *arguments = body.split()
    tail = rest[0] if rest else ""
    if key[0] == "T":
        pairs = [part.split() for part in " ".join(arguments).split(";")]
        fragments = [(int(start), int(end)) for start, end in pairs]
        if key in entities:
            raise MednerError("its id is used twice")
        entities[key] = doc.entity(kind, sorted(fragments), id=key)
        if tail.split() != _surface(doc, fragments).split():
            raise MednerError("its text is not what stands at its offsets; was the .txt changed or re-saved?")
    elif key[0] in "E*" or arguments[0][0] in "ER":
        return
    elif key[0] in "AM":
        entities[arguments[0]].attributes.setdefault(kind, arguments[1] if len(arguments) > 1 else "")
    elif key[0] == "R":
        head, dependent = (entities[argument.split(":")[1]] for argument in arguments)
        doc.relations.append(Relation(kind, head, dependent))
    elif key[0] == "N":
        system, code = arguments[1].split(":", 1)
        entities[arguments[0]].concepts.append(Concept(system, code, tail))
    elif key[0] != "#":
        raise ValueError
    elif kind == "Value":
        entities[arguments[0]].value = json.loads(tail)
    else:
        entities[arguments[0]].concepts.extend(_concepts(tail))


def read_brat(ann: Path) -> Document:
    """A `.ann` file with the `.txt` beside it."""
    path = ann.with_suffix(".txt")
    text = read_text(path)
    if path.read_bytes().startswith(b"\xef\xbb\xbf"):
        text = "\ufeff" + text  # brat counts the byte-order mark as a character
    doc = from_brat(text, read_text(ann), str(ann))
    doc.id = ann.stem
    return doc


def annotation_conf(labels: Iterable[str], attributes: Mapping[str, Iterable[str]], relations: Iterable[str]) -> str:
    """The `annotation.conf` that lets brat open and edit these annotations."""
    return "\n".join(
        [
            "[entities]",
            *sorted(labels),
            "\n[relations]",
            "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>",
            *(f"{relation}\tArg1:<ENTITY>, Arg2:<ENTITY>" for relation in sorted(relations)),
            "\n[events]",
            "\n[attributes]",
            *(f"{name}\tArg:<ENTITY>, Value:{'|'.join(sorted(attributes[name]))}" for name in sorted(attributes)),
            "",
        ]
    )
