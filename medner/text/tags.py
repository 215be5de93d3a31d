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


def chunks(tags: Iterable[str]) -> list[tuple[str, int, int]]:
    """Each label with its range of tokens. As in seqeval, an I- that continues nothing starts an entity.

    >>> chunks(["B-X", "I-X", "O", "I-X", "I-Y"])
    [('X', 0, 2), ('X', 3, 4), ('Y', 4, 5)]
    """
    found: list[tuple[str, int, int]] = []
    for place, tag in enumerate(tags):
        if tag[0] == "I" and found and (found[-1][0], found[-1][2]) == (tag[2:], place):
            found[-1] = (tag[2:], found[-1][1], place + 1)
        elif tag != "O":
            found.append((tag[2:], place, place + 1))
    return found
