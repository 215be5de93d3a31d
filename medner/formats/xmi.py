"""UIMA CAS XMI for INCEpTION, with a span layer and a relation layer."""

import re
from bisect import bisect_left
from xml.sax.saxutils import quoteattr

from medner.document import Document
from medner.text.keys import TOKEN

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
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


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
    astral = [match.start() for match in _ASTRAL.finditer(doc.text)]
    elements: list[str] = []

    def add(tag: str, start: int, end: int, features: str = "") -> int:
        if astral:
            start, end = start + bisect_left(astral, start), end + bisect_left(astral, end)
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
