"""A trial's eligibility criteria."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TypedDict

from medner.document import Entity, Value
from medner.facts.index import NoteIndex
from medner.facts.table import Table
from medner.labels import CRITERIA_SECTIONS, CUE_LABELS, DETAILS, HAS, SYMPTOM
from medner.text.tokens import Gap, marker_length

_COMPARATORS = {"MORE_THAN": ">", "LESS_THAN": "<", "EQUAL_OR_MORE": ">=", "EQUAL_OR_LESS": "<="}
_UNITS = {"Y": "a", "M": "mo", "W": "wk", "D": "d", "TH": "h", "TM": "min", "TS": "s"}
_PERIOD = re.compile(r"P(T?)([\d.]+)([A-Z])")


class StatedThreshold(TypedDict):
    of: str | None
    text: str
    comparator: str | None
    amount: float | None
    amount_max: float | None
    unit: str | None


class CriterionRow(TypedDict):
    kind: str
    text: str
    start: int
    end: int
    entities: list[str]
    thresholds: list[StatedThreshold]


def criteria(note: NoteIndex) -> Iterator[CriterionRow]:
    """A row for each line or listed item under a heading of inclusion or exclusion criteria."""
    doc, tokens = note.doc, note.tokens
    for section in doc.sections:
        if section.label not in CRITERIA_SECTIONS:
            continue
        body, stop = tokens.covering(section.body, section.end)
        one_line = all(gap < Gap.LINE for gap in tokens.gaps[body:stop])
        opens = [
            i
            for i in range(body, stop)
            if i == body or tokens.gaps[i] >= (Gap.SENTENCE if one_line else Gap.SHORT_LINE)
        ]
        for first, last in pairwise([*opens, stop]):
            if (first := first + marker_length(tokens, first)) < last:
                start, end = tokens.offsets(first, last)
                entities = sorted(note.spans.overlapping(start, end), key=lambda entity: (entity.start, -entity.end))
                yield {
                    "kind": CRITERIA_SECTIONS[section.label],
                    "text": doc.text[start:end],
                    "start": start,
                    "end": end,
                    "entities": [e.id for e in entities if e.label not in DETAILS | CUE_LABELS | {SYMPTOM}],
                    "thresholds": [threshold for entity in entities if (threshold := _threshold(note, entity))],
                }


def _threshold(note: NoteIndex, entity: Entity) -> StatedThreshold | None:
    value = entity.value or {}
    if entity.label in ("Age", "Duration"):
        value = _as_an_amount(value) or value
    if "amount" not in value:
        return None
    owners = note.heads(entity, HAS.get(entity.label, ""))
    return {
        "of": "age" if entity.label == "Age" else owners[-1][1].text if owners else None,
        "text": entity.text,
        "comparator": value.get("comparator"),
        "amount": value.get("amount"),
        "amount_max": value.get("amount_max"),
        "unit": value.get("unit"),
    }


def _as_an_amount(period: Value) -> Value | None:
    least = _PERIOD.fullmatch(period.get("timex", ""))
    if not least:
        return None
    amount: Value = {"amount": float(least[2]), "unit": _UNITS[least[1] + least[3]]}
    if most := _PERIOD.fullmatch(period.get("timex_max", "")):
        amount["amount_max"] = float(most[2])
    if comparator := _COMPARATORS.get(period.get("mod", "")):
        amount["comparator"] = comparator
    return amount


TABLE = Table("criteria", CriterionRow, lambda book: criteria)
