"""CoNLL: a token a line, with its offsets, its context and its IOB2 tag."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from medner.document import Document, Entity
from medner.labels import SYMPTOM
from medner.text.keys import TOKEN
from medner.text.spans import SpanIndex


def flat(entities: Iterable[Entity]) -> list[Entity]:
    """The longest entities that do not overlap. A symptom yields to any other label."""
    index, kept = SpanIndex(), []
    for entity in sorted(entities, key=lambda e: (e.label == SYMPTOM, e.start - e.end, e.start, e.label)):
        if not index.overlapping(entity.start, entity.end):
            index.add(entity)
            kept.append(entity)
    return kept


def tagged(spans: Sequence[tuple[int, int]], entities: Iterable[Entity]) -> list[tuple[str, Entity | None]]:
    """Each token's IOB2 tag and entity."""
    starts, ends = [span[0] for span in spans], [span[1] for span in spans]
    tags: list[tuple[str, Entity | None]] = [("O", None)] * len(spans)
    for entity in flat(entities):
        first = bisect_right(ends, entity.start)
        for i in range(first, bisect_left(starts, entity.end)):
            tags[i] = (f"{'B' if i == first else 'I'}-{entity.label}", entity)
    return tags


def to_conll(doc: Document) -> str:
    """The context column is "_" outside entities, then `Affirmed` or what stops the entity from being so."""
    spans = [token.span() for token in TOKEN.finditer(doc.text)]
    openings = {start for start, _ in doc.sentences[1:]}
    lines = []
    for (start, end), (tag, entity) in zip(spans, tagged(spans, doc.entities), strict=True):
        marks = entity and [
            entity.attributes[name] for name in ("Assertion", "Subject", "Status") if name in entity.attributes
        ]
        context = "_" if entity is None else "Affirmed" if entity.affirmed else "|".join(marks or ["Unaffirmed"])
        lines.append("\n" * (start in openings) + f"{doc.text[start:end]}\t{start}\t{end}\t{context}\t{tag}\n")
    return "".join(lines)
