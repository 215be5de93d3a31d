"""UIMA CAS XMI for INCEpTION, with a span layer and a relation layer."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from medner.document import Concept, Document, Entity, Relation
from medner.errors import MednerError
from medner.formats.reading import UNKNOWN_SYSTEM, ParsedDocument
from medner.text.keys import TOKEN
from medner.text.utf16 import Utf16

_SEGMENTATION = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"
_ENTITY, _RELATION, _STRING = "webanno.custom.MednerEntity", "webanno.custom.MednerRelation", "uima.cas.String"
ATTRIBUTES = ("Assertion", "Status", "Subject", "Experiencer", "Population_data")
_OTHERS = "otherAttributes"  # a JSON object, so that one type system fits every corpus
_TYPES = {
    f"{_SEGMENTATION}.Sentence": {},
    f"{_SEGMENTATION}.Token": {},
    _ENTITY: dict.fromkeys(["label", "codes", *map(str.lower, ATTRIBUTES), _OTHERS], _STRING)
    | dict.fromkeys(["affirmed", "incidental"], "uima.cas.Boolean"),
    _RELATION: {"label": _STRING, "Governor": _ENTITY, "Dependent": _ENTITY},
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# Types that describe the document or its grammar, and are no one's annotation.
_STRUCTURE = re.compile(
    r"/uima/t?cas\.|/dkpro/core/(?!api/ner/)|/inception/|/webanno/api/"
    r"|(Token|Sentence|Paragraph|Segment|(?i:metadata))$"
)
_LABEL_FEATURES = ("label", "value", "labels", "tag", "type", "category", "kind")
_CODE_FEATURES = ("codes", "identifier", "entityID")
_TIME_LAYER = re.compile("timex", re.IGNORECASE)  # whose `value` is a date or duration, not a label
_XMI_ID = "http://www.omg.org/XMI id"
_ATTRIBUTE_NAMES = {name.lower(): name for name in ATTRIBUTES}


def type_system() -> str:
    types = "".join(
        f"<typeDescription><name>{name}</name><description/><supertypeName>uima.tcas.Annotation</supertypeName><features>"
        + "".join(
            f"<featureDescription><name>{feature}</name><description/><rangeTypeName>{kind}</rangeTypeName></featureDescription>"
            for feature, kind in features.items()
        )
        + "</features></typeDescription>\n"
        for name, features in _TYPES.items()
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<typeSystemDescription xmlns="http://uima.apache.org/resourceSpecifier"><types>\n{types}</types></typeSystemDescription>\n'
    )


def _quoted(text: str) -> str:
    return quoteattr(_NOT_XML.sub(" ", text))  # one character for one, so offsets hold


def _features(entity: Entity) -> dict[str, str]:
    """`affirmed` is only for the reader's eye. Tools set a new span's Booleans to false, so it is never read back."""
    features = {"label": entity.label, "affirmed": str(entity.affirmed).lower()}
    by_attributes = Entity(entity.label, entity.fragments, entity.text, attributes=entity.attributes).affirmed
    if by_attributes and not entity.affirmed:
        features["incidental"] = "true"
    features |= {name.lower(): value for name, value in entity.attributes.items() if name in ATTRIBUTES}
    if others := {name: value for name, value in entity.attributes.items() if name not in ATTRIBUTES}:
        features[_OTHERS] = json.dumps(others, ensure_ascii=False)
    if entity.concepts:
        features["codes"] = " | ".join(f"{concept.system}:{concept.code}" for concept in entity.concepts)
    return features


def to_xmi(doc: Document) -> str:
    """UIMA counts UTF-16 units. A discontinuous entity becomes the span that covers it."""
    utf16 = Utf16(doc.text)
    elements: list[str] = []

    def add(tag: str, start: int, end: int, features: str = "") -> int:
        start, end = utf16.units(start), utf16.units(end)
        elements.append(f'<{tag} xmi:id="{len(elements) + 2}" sofa="1" begin="{start}" end="{end}"{features}/>\n')
        return len(elements) + 1

    for sentence in doc.sentences:
        add("type:Sentence", *sentence)
    for token in TOKEN.finditer(doc.text):
        add("type:Token", *token.span())
    ids = {}
    for entity in doc.entities:
        written = "".join(f" {name}={_quoted(value)}" for name, value in _features(entity).items())
        ids[entity] = add("custom:MednerEntity", entity.start, entity.end, written)
    for relation in doc.relations:
        ends = f' label={_quoted(relation.label)} Governor="{ids[relation.head]}" Dependent="{ids[relation.tail]}"'
        add("custom:MednerRelation", relation.tail.start, relation.tail.end, ends)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" '
        f'xmlns:cas="http:///uima/cas.ecore" xmlns:type="http:///{_SEGMENTATION.replace(".", "/")}.ecore" '
        'xmlns:custom="http:///webanno/custom.ecore" xmi:version="2.0">\n<cas:NULL xmi:id="0"/>\n'
        f'{"".join(elements)}<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" mimeType="text" '
        f"sofaString={_quoted(doc.text)}/>\n"
        f'<cas:View sofa="1" members="{" ".join(map(str, range(2, len(elements) + 2)))}"/>\n</xmi:XMI>\n'
    )


class _Element(NamedTuple):
    line: int
    type: str  # the namespace, a space and the name
    features: dict[str, str]
    arrays: dict[str, list[str]]  # the features that are written as elements of their own

    @property
    def name(self) -> str:
        return self.type.rpartition(" ")[2]

    def take_label(self) -> str:
        """The value of the feature that holds its label, or else the name of its type."""
        names = {name.lower(): name for name, value in self.features.items() if value.strip()}
        chosen = next((names[name] for name in _LABEL_FEATURES if name in names), None)
        return self.features.pop(chosen) if chosen and not _TIME_LAYER.search(self.name) else self.name


def parse_xmi(content: bytes, source: str) -> ParsedDocument:
    """Any layer of spans gives entities. A layer with a Governor and a Dependent gives relations, as links do."""
    reading = ParsedDocument(Document(""), "xmi", source)
    try:
        elements = _elements(content)
    except expat.ExpatError as error:
        reading.faults.append(f"{reading.place(error.lineno)}: not XML: {expat.ErrorString(error.code)}")
        return reading
    except (ValueError, LookupError):
        elements = []
    if views := [element.features for element in elements if "sofaString" in element.features]:
        view = next((view for view in views if view.get("sofaID") == "_InitialView"), views[0])
        _View(reading, view).read(elements)
    else:
        reading.faults.append(f"{source}: not a UIMA CAS with a text")
    return reading


class _View:
    """Reads the annotations on one of a CAS's texts."""

    def __init__(self, reading: ParsedDocument, sofa: dict[str, str]) -> None:
        self._reading, self._doc, self._sofa = reading, reading.doc, sofa.get(_XMI_ID)
        self._doc.text, self._utf16 = sofa["sofaString"], Utf16(sofa["sofaString"])
        self._entities: dict[str, Entity] = {}  # by id
        self._links: dict[str, _Element] = {}  # by id
        self._relations: list[tuple[str, str, str]] = []  # each one's label, and the ids of its head and tail

    def read(self, elements: list[_Element]) -> None:
        links = (element for element in elements if "target" in element.features and "end" not in element.features)
        self._links = {link.features.get(_XMI_ID, ""): link for link in links}
        for element in elements:
            if "end" in element.features and (element.name == "Sentence" or not _STRUCTURE.search(element.type)):
                with self._reading.parsing("not an annotation with a begin and an end", element.line):
                    self._annotation(element)
        for label, head, tail in self._relations:
            if head in self._entities and tail in self._entities:
                self._doc.relations.append(Relation(label, self._entities[head], self._entities[tail]))
            else:
                self._reading.left_out["relations between other things than entities"] += 1
        self._doc.entities = list(self._entities.values())
        self._doc.settle()

    def _annotation(self, element: _Element) -> None:
        features, left_out = element.features, self._reading.left_out
        for name, (first, *others) in element.arrays.items():
            features[name] = first
            left_out["second values of a feature"] += len(others)
        span = self._utf16.points(int(features.pop("begin", 0))), self._utf16.points(int(features.pop("end")))
        if features.pop("sofa", None) not in (None, self._sofa):
            left_out["annotations on another view"] += 1
        elif element.name == "Sentence":
            self._doc.sentences.append(span)
        elif "Governor" in features:
            self._relations.append((element.take_label(), features["Governor"], features["Dependent"]))
        elif span[0] == span[1]:
            left_out["annotations that cover no text"] += 1
        else:
            key = features.pop(_XMI_ID)
            self._take_links(key, features)
            self._entities[key] = _entity(self._doc, element, span)
            self._reading.lines[self._entities[key]] = element.line

    def _take_links(self, host: str, features: dict[str, str]) -> None:
        for name, value in list(features.items()):
            if value.split() and all(key in self._links for key in value.split()):
                links = (self._links[key].features for key in features.pop(name).split())
                self._relations += [(link.get("role") or name, host, link["target"]) for link in links]


def _elements(content: bytes) -> list[_Element]:
    elements: list[_Element] = []
    path: list[str] = []  # the names of the open elements: the root, a feature structure, and one of its arrays

    def refuse(*_: object) -> None:
        raise MednerError("a CAS has no document type")  # whose entities could expand without limit

    def start(kind: str, features: dict[str, str]) -> None:
        path.append(kind)
        if len(path) == 3:
            elements[-1].arrays.setdefault(kind, []).append("")
        else:
            elements.append(_Element(parser.CurrentLineNumber, kind, features, {}))

    def characters(text: str) -> None:
        if len(path) == 3:
            elements[-1].arrays[path[-1]][-1] += text

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler, parser.CharacterDataHandler = start, characters
    parser.EndElementHandler = lambda kind: path.pop()
    parser.Parse(content, True)
    return elements


def _entity(doc: Document, element: _Element, span: tuple[int, int]) -> Entity:
    entity, features = doc.entity(element.take_label(), [span]), element.features
    entity.concepts = [concept for name in _CODE_FEATURES for concept in _concepts(features.pop(name, ""))]
    if _TIME_LAYER.search(element.name) and features.get("value"):
        entity.value = {"timex": features.pop("value")}
    if features.get("polarity") == "NEG":  # as TimeML, THYME and E3C deny an event
        features["assertion"] = "Negated"
    features.pop("affirmed", None)
    entity.incidental = features.pop("incidental", None) == "true"
    others = json.loads(features.pop(_OTHERS, "") or "{}")
    entity.attributes = {
        _ATTRIBUTE_NAMES.get(name, name): "" if value == "true" else value
        for name, value in features.items()
        if value not in ("", "false")
    } | {name: str(value) for name, value in others.items()}
    return entity


def _concepts(codes: str) -> Iterator[Concept]:
    for code in filter(None, codes.split(" | ")):
        system, _, local = code.partition(":")
        if local and not local.startswith("//"):
            yield Concept(system, local)
        else:
            yield Concept("UMLS" if re.fullmatch(r"C\d{7}", code) else UNKNOWN_SYSTEM, code)
