"""Entities as one IOB2 tag a token."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from medner.document import Entity
from medner.labels import SYMPTOM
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
