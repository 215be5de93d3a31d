"""Mark entities that a longer mention names without affirming."""

from medner.document import Entity
from medner.draft import Draft
from medner.labels import CUE_LABELS, INCIDENTAL, SYMPTOM
from medner.text.spans import SpanIndex

# (inner, outer): a disease that names a test or drug ("cribado de cáncer"), a drug that names a disease.
_NAMESAKES = {*((inner, outer) for inner in ("DISO", SYMPTOM) for outer in ("PROC", "CHEM", "DEVI")), ("CHEM", "DISO")}


def mark_incidental(draft: Draft) -> None:
    """Besides namesakes: whatever is inside an unaffirmed mention, and a symptom that holds its own denial
    ("sin fiebre").

    >>> from medner import load
    >>> [(entity.text, entity.incidental) for entity in load(model="none")("Profilaxis de neumonía.").labelled("DISO")]
    [('neumonía', True)]
    """
    entities = [entity for entity in draft.doc.entities if entity.label not in CUE_LABELS]
    index = SpanIndex(entities)
    for entity in entities:
        entity.incidental = INCIDENTAL in entity.why
    for outer in entities:
        for inner in index.overlapping(outer.start, outer.end) if not outer.text.isalpha() else ():
            if inner is not outer and outer.contains(inner):
                _weigh(outer, inner)


def _weigh(outer: Entity, inner: Entity) -> None:
    if outer.label == SYMPTOM:
        denied = inner.label == "DISO" and not inner.affirmed and inner.end == outer.end
        outer.incidental |= denied and outer.affirmed
    elif not (inner.contains(outer) or _is_affirmed_within(outer, inner)):
        inner.incidental |= inner.affirmed and (not outer.affirmed or (inner.label, outer.label) in _NAMESAKES)


def _is_affirmed_within(outer: Entity, inner: Entity) -> bool:
    """By the longer mention's own words, as in "removal of a polyp" and "no relief of the pain"."""
    why = inner.why.get("Assertion")
    cue = why.cue if why and "Assertion" not in inner.attributes else None
    return cue is not None and outer.start < cue[1] <= inner.start
