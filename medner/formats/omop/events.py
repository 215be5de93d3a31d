"""A note's affirmed facts as dated events, each in the domain of its standard concept."""

import datetime
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

from medner.document import Document, Entity
from medner.facts import allergies, habits, measurements, problems, procedures
from medner.facts.measurements import MeasurementRow
from medner.facts.table import MentionRow, Table
from medner.formats.clinical import Course, calendar_date, courses, note_day, pressures

Row = TypeVar("Row", bound=MentionRow)

CONDITION, DRUG, MEASUREMENT, PROCEDURE, OBSERVATION = "Condition", "Drug", "Measurement", "Procedure", "Observation"
_DOMAINS = (CONDITION, DRUG, MEASUREMENT, PROCEDURE, OBSERVATION)
# These ids are given only where the mention has a standard concept, which shows that the vocabularies are there.
_PRESSURES = {"8480-6": 3004249, "8462-4": 3012888}
_DRUG_ALLERGY = 439224

_OPERATORS = {"<": 4171756, "<=": 4171754, ">": 4172704, ">=": 4171755}


class Event(NamedTuple):
    """`source` is the fact's code, or else its words. `more` has the columns that only its domain's table has."""

    domain: str
    concept: int
    day: str | None
    source: str
    more: dict[str, object]


@lru_cache(maxsize=1)  # each of the five tables asks in turn
def events(doc: Document) -> list[Event]:
    return list(_Events(doc))


class _Events:
    def __init__(self, doc: Document) -> None:
        self._doc, self._entities = doc, {entity.id: entity for entity in doc.entities}

    def __iter__(self) -> Iterator[Event]:
        for row in self._affirmed(problems.TABLE):
            more = {"condition_status_source_value": row["status"]}
            yield from self._standard(row, CONDITION, row["icd10"] or row["problem"], **more)
        for course in courses(self._doc):
            if course.state == "taken" or (course.state == "past" and calendar_date(course.row["date"])):
                yield from self._exposures(course)
        for result in self._affirmed(measurements.TABLE):
            if not result["is_earlier"]:
                yield from self._measurements(result)
        for done in self._affirmed(procedures.TABLE):
            status = self._entities[done["entity"]].attributes.get("Status")
            yield from self._standard(
                done, PROCEDURE, done["icd10pcs"] or done["procedure"], modifier_source_value=status
            )
        yield from self._allergies()
        yield from self._habits()

    def _affirmed(self, table: Table[Row]) -> list[Row]:
        return [row for row in table.rows_of(self._doc) if row["affirmed"]]

    def _day(self, row: MentionRow) -> str | None:
        """The fact's own date, or else the note's. A year or a month stands for its first day."""
        own = calendar_date(str(row.get("date") or ""))
        return f"{own}-01-01"[:10] if own else note_day(self._doc)

    def _standard(self, row: MentionRow, domain: str, source: str, **more: object) -> Iterator[Event]:
        """One code can map to several standard concepts, and the CDM files each under its own domain."""
        found = _concepts(self._entities[row["entity"]])
        if domain in (DRUG, MEASUREMENT):  # their amounts make sense in no other table
            found = [(concept, own) for concept, own in found if own in (domain, "")]
        for concept, own in [pair for pair in found if pair[1] in (*_DOMAINS, "")] or [(0, domain)]:
            yield Event(own or domain, concept, self._day(row), source, more)

    def _exposures(self, course: Course) -> Iterator[Event]:
        """Each step of a regimen starts when the one before it ends."""
        day = self._day(course.row)
        start = datetime.date.fromisoformat(day) if day else None
        for step in course.steps:
            length = re.fullmatch(r"P([1-9]\d{0,2})([DW])", step["duration"] or "")
            days = int(length[1]) * (7 if length[2] == "W" else 1) if length else None
            more = {
                "drug_exposure_end_date": start and start + datetime.timedelta((days or 1) - 1),
                "days_supply": days,
                "sig": " ".join(filter(None, (step["drug"], step["dose"], step["route"], step["frequency"]))),
                "route_source_value": step["route"],
                "dose_unit_source_value": step["unit"],
            }
            for event in self._standard(step, DRUG, step["atc"] or step["drug"], **more):
                yield event._replace(day=(start and start.isoformat()) or None)
            start = start and start + datetime.timedelta(days or 0)

    def _measurements(self, row: MeasurementRow) -> Iterator[Event]:
        is_mapped = bool(_concepts(self._entities[row["entity"]]))
        for part in (parts := pressures(row)):
            more = {"value_as_number": part.amount, "unit_source_value": part.unit, "value_source_value": row["result"]}
            yield Event(MEASUREMENT, _PRESSURES[part.loinc] if is_mapped else 0, self._day(row), part.loinc, {**more})
        if parts:
            return
        is_one_number = row["amount_max"] is None and not row["amounts"]
        in_usual_unit = not row["unit"] and row["usual_amount"] is not None
        amount, unit = (row["usual_amount"], row["usual_unit"]) if in_usual_unit else (row["amount"], row["unit"])
        yield from self._standard(
            row,
            MEASUREMENT,
            row["loinc"] or row["test"],
            operator_concept_id=_OPERATORS.get(row["comparator"] or ""),
            value_as_number=amount if is_one_number else None,
            unit_source_value=unit if is_one_number else row["unit"],
            value_source_value=row["result"],
        )

    def _allergies(self) -> Iterator[Event]:
        day = note_day(self._doc)
        for row in self._affirmed(allergies.TABLE):
            drugs = [concept for concept, domain in _concepts(self._entities[row["entity"]]) if domain == DRUG]
            more: dict[str, object] = {
                "value_as_string": row["allergen"],
                "value_as_concept_id": drugs[0] if len(drugs) == 1 else None,
                "value_source_value": row["atc"] or row["allergen"],
            }
            source = "intolerance" if row["intolerance"] else "allergy"
            yield Event(OBSERVATION, _DRUG_ALLERGY if drugs and not row["intolerance"] else 0, day, source, more)

    def _habits(self) -> Iterator[Event]:
        day = note_day(self._doc)
        for row in self._affirmed(habits.TABLE):
            more: dict[str, object] = {
                "value_as_string": row["state"],
                "value_as_number": row["amount"],
                "unit_source_value": row["unit"],
                "value_source_value": row["statement"],
            }
            yield Event(OBSERVATION, 0, day, row["habit"], more)


def _concepts(entity: Entity) -> list[tuple[int, str]]:
    """Its standard concepts, each with its domain if that is known."""
    return [(int(c.code), c.type) for c in entity.concepts if c.system == "OMOP" and c.code.isdecimal()]
