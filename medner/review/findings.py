"""A document's facts as a clinician reads them: each thing once, with its state, code and details."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.coding.medicines.coder import ATC
from medner.document import Concept, Document, Entity
from medner.labels import CRITERIA_SECTIONS, CUE_LABELS, DETAILS, DRUG_DETAILS, INCIDENTAL, SYMPTOM
from medner.review.states import ALLERGY_STATES, CONCEPTS, States, was_corrected, whose
from medner.values.results.coder import LOINC

# Of two tables that have the same mention, the first shows it.
TABLES = ("allergies", "habits", "measurements", "medications", "procedures", "problems")
OTHERS = "mentions"  # what a reviewer added or changed, and no table takes
_SYSTEMS = {
    "allergies": (ATC,),
    "medications": (ATC,),
    "measurements": (LOINC,),
    "procedures": (ICD10PCS, SNOMEDCT),
}

Row = Mapping[str, Any]


class Code(TypedDict):
    system: str
    code: str
    name: str


class Finding(TypedDict):
    table: str
    entity: str
    start: int
    end: int
    words: str
    affirmed: bool
    state: str
    whose: str
    cue: str | None  # the words that keep it from being affirmed
    code: Code | None
    details: list[str]  # in the note's own words
    as_needed: bool  # with no condition among its details
    daily: tuple[float, str] | None
    date: str | None
    corrected: bool


def findings(doc: Document, states: States) -> list[Finding]:
    """In reading order."""
    return sorted(_Reader(doc, states).findings(), key=lambda finding: finding["start"])


def shown_code(concept: Concept) -> Code:
    return {"system": concept.system, "code": concept.code, "name": concept.name}


class _Reader:
    def __init__(self, doc: Document, states: States) -> None:
        self._doc, self._states = doc, states
        self._details: defaultdict[Entity, list[Entity]] = defaultdict(list)
        for relation in doc.relations:
            self._details[relation.head].append(relation.tail)

    def findings(self) -> Iterator[Finding]:
        entities = {entity.id: entity for entity in self._doc.entities}
        shown: set[object] = set()
        for table in TABLES:
            rows = defaultdict(list)
            for row in self._doc.records.get(table, ()):
                rows[entities[row["entity"]]].append(row)
            for entity, own in rows.items():
                if entity.fragments not in shown:
                    groups = [[row] for row in own] if table in ("measurements", "habits") else [own]
                    yield from (self._finding(table, entity, group) for group in groups)
            shown.update(entity.fragments for entity in rows)
        for entity in sorted(self._doc.entities, key=lambda entity: entity.label == SYMPTOM):
            if entity.fragments not in shown and entity.label not in DETAILS | CUE_LABELS and was_corrected(entity):
                shown.add(entity.fragments)
                yield self._finding(OTHERS, entity, [{"affirmed": entity.affirmed}])

    def _finding(self, table: str, entity: Entity, rows: Sequence[Row]) -> Finding:
        row = rows[0]
        as_needed = any(step.get("as_needed") for step in rows)
        condition = self._condition(entity) if as_needed else None
        has_daily = len(rows) == 1 and row.get("daily_dose") is not None
        return {
            "table": table,
            "entity": entity.id,
            "start": entity.start,
            "end": entity.end,
            "words": row.get("statement") or entity.surface,
            "affirmed": row["affirmed"],
            "state": self._state(table, entity, row),
            "whose": row["subject"] if table == "allergies" else whose(entity),
            "cue": None if row["affirmed"] else self._cue(entity),
            "code": None if row.get("state") == "none_known" else _code(table, entity),
            "details": [*self._written(table, entity, row), *filter(None, [condition])],
            "as_needed": as_needed and not condition,
            "daily": (row["daily_dose"], row["daily_unit"] or "") if has_daily else None,
            "date": row.get("date"),
            "corrected": was_corrected(entity),
        }

    def _state(self, table: str, entity: Entity, row: Row) -> str:
        if entity.section in CRITERIA_SECTIONS:
            return "criterion"
        if table == "allergies":
            return ALLERGY_STATES.get(row["state"]) or str(row["state"])
        if table == "habits":
            return str(row["state"])
        return "conditional" if row.get("assertion") == "Hypothetical" else self._states.of(entity)

    def _cue(self, entity: Entity) -> str | None:
        reasons = (entity.why.get(aspect) for aspect in ("Assertion", "Subject", INCIDENTAL, "Status"))
        return next((self._doc.text[slice(*why.cue)] for why in reasons if why and why.cue), None)

    def _written(self, table: str, entity: Entity, row: Row) -> list[str]:
        if table in ("medications", "problems", OTHERS):
            details = {detail.start: detail for detail in self._details[entity] if detail.label in DRUG_DETAILS}
            return [details[start].surface for start in sorted(details)]
        return [row[column] for column in ("result", "reaction", "quantity") if row.get(column)]

    def _condition(self, drug: Entity) -> str | None:
        """The "si dolor" of a regimen: the first condition after the drug in its sentence, or else the last before."""
        start, end = self._doc.sentence_of(drug)
        spans = [
            (why.cue[0], entity.end)
            for entity in self._doc.entities
            if start <= entity.start < end
            and entity.attributes.get("Assertion") == "Hypothetical"
            and (why := entity.why.get("Assertion"))
            and why.cue
            and start <= why.cue[0] < entity.start
        ]
        later = [span for span in spans if span[0] >= drug.end]
        if not later:
            earlier = [span for span in spans if span[1] <= drug.start]
            return self._doc.text[slice(*earlier[-1])] if earlier else None
        is_another_drug_first = any(drug.end <= other.start < later[0][0] for other in self._doc.labelled("CHEM"))
        last = max(stop for opening, stop in later if opening == later[0][0])
        return None if is_another_drug_first else self._doc.text[later[0][0] : last]


def _code(table: str, entity: Entity) -> Code | None:
    """In the system that a hospital counts the table in, unless a reviewer chose another."""
    systems = _SYSTEMS.get(table, (ICD10CM, SNOMEDCT))
    suited = [concept for system in systems for concept in entity.concepts if concept.system == system]
    chosen = entity.concepts if table == OTHERS or was_corrected(entity, CONCEPTS) else []
    return next(map(shown_code, [*suited, *chosen]), None)
