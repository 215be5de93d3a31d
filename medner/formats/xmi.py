"""UIMA CAS XMI for INCEpTION, with a span layer and a relation layer."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from medner.document import Concept, Document, Entity, Relation
from medner.errors import MednerError
from medner.formats.reading import UNKNOWN_SYSTEM, Reading
from medner.text.keys import TOKEN
from medner.text.utf16 import Utf16

_SEGMENTATION = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"
_ENTITY, _RELATION, _STRING = "webanno.custom.MednerEntity", "webanno.custom.MednerRelation", "uima.cas.String"
_ATTRIBUTES = ("Assertion", "Status", "Subject", "Experiencer", "Population_data")
_TYPES = {
    f"{_SEGMENTATION}.Sentence": {},
    f"{_SEGMENTATION}.Token": {},
    _ENTITY: {"label": _STRING, "codes": _STRING, "affirmed": "uima.cas.Boolean"}
    | dict.fromkeys(map(str.lower, _ATTRIBUTES), _STRING),
    _RELATION: {"label": _STRING, "Governor": _ENTITY, "Dependent": _ENTITY},
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# Types that describe the document or its grammar, and are no one's annotation.
_STRUCTURE = re.compile(
    r"/uima/t?cas\.|/dkpro/core/(?!api/ner/)|/inception/|/webanno/api/"
    r"|(Token|Sentence|Paragraph|Segment|(?i:metadata))$"
)
_LABEL_FEATURES = ("label", "value", "labels", "tag", "type", "category", "kind")
_XMI_ID = "http://www.omg.org/XMI id"
_ATTRIBUTE_NAMES = {name.lower(): name for name in _ATTRIBUTES}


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
        features = {"label": entity.label, "affirmed": str(entity.affirmed).lower()}
        features |= {name.lower(): value for name, value in entity.attributes.items() if name in _ATTRIBUTES}
        features |= {"codes": " | ".join(f"{c.system}:{c.code}" for c in entity.concepts)} if entity.concepts else {}
        written = "".join(f" {name}={_quoted(value)}" for name, value in features.items())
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

    def take_label(self) -> str:
        """The value of the feature that holds its label, or else the name of its type."""
        names = {name.lower(): name for name, value in self.features.items() if value.strip()}
        chosen = next((names[name] for name in _LABEL_FEATURES if name in names), None)
        return self.features.pop(chosen) if chosen else self.type.rpartition(" ")[2]


def parse_xmi(content: bytes, source: str) -> Reading:
    """Any layer of spans gives entities, and any with a Governor and a Dependent, relations."""
    reading = Reading(Document(""), "xmi", source)
    try:
        elements = _elements(content)
    except expat.ExpatError as error:
        reading.faults.append(f"{reading.place(error.lineno)}: not XML: {expat.ErrorString(error.code)}")
        return reading
    except (ValueError, LookupError):
        elements = []
    views = [element.features for element in elements if "sofaString" in element.features]
    if not views:
        reading.faults.append(f"{source}: not a UIMA CAS with a text")
        return reading
    view = next((view for view in views if view.get("sofaID") == "_InitialView"), views[0])
    doc, utf16 = reading.doc, Utf16(view["sofaString"])
    doc.text = view["sofaString"]
    entities: dict[str, Entity] = {}
    for element in sorted(elements, key=lambda element: "Governor" in element.features):
        line, kind, features = element
        if "end" not in features or (_STRUCTURE.search(kind) and not kind.endswith(" Sentence")):
            continue
        with reading.parsing("not an annotation with a begin and an end", line):
            span = utf16.points(int(features.pop("begin", 0))), utf16.points(int(features.pop("end")))
            if features.pop("sofa", None) not in (None, view.get(_XMI_ID)):
                reading.left_out["annotations on another view"] += 1
            elif kind.endswith(" Sentence"):
                doc.sentences.append(span)
            elif "Governor" in features:
                if (head := entities.get(features["Governor"])) and (tail := entities.get(features["Dependent"])):
                    doc.relations.append(Relation(element.take_label(), head, tail))
                else:
                    reading.left_out["relations between other things than entities"] += 1
            elif span[0] == span[1]:
                reading.left_out["annotations that cover no text"] += 1
            else:
                key = features.pop(_XMI_ID)
                entities[key] = _entity(doc, element, span)
                reading.lines[entities[key]] = line
    doc.entities = list(entities.values())
    doc.settle()
    return reading


def _elements(content: bytes) -> list[_Element]:
    def refuse(*_: object) -> None:
        raise MednerError("a CAS has no document type")  # whose entities could expand without limit

    elements: list[_Element] = []
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda kind, features: elements.append(
        _Element(parser.CurrentLineNumber, kind, features)
    )
    parser.Parse(content, True)
    return elements


def _entity(doc: Document, element: _Element, span: tuple[int, int]) -> Entity:
    entity, features = doc.entity(element.take_label(), [span]), element.features
    entity.concepts = [*_concepts(features.pop("codes", "")), *_concepts(features.pop("identifier", ""))]
    denied = features.pop("affirmed", None) == "false"
    entity.attributes = {
        _ATTRIBUTE_NAMES.get(name, name): "" if value == "true" else value
        for name, value in features.items()
        if value not in ("", "false")
    }
    entity.incidental = denied and entity.affirmed
    return entity


def _concepts(codes: str) -> Iterator[Concept]:
    for code in filter(None, codes.split(" | ")):
        system, _, local = code.partition(":")
        yield Concept(system, local) if local and not local.startswith("//") else Concept(UNKNOWN_SYSTEM, code)
