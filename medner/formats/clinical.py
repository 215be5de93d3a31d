"""What FHIR and OMOP both need of a note's facts: each drug's last word, dates, and a pressure's parts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from medner.coding.medicines.lists import CLASS
from medner.coding.medicines.names import load_medicines
from medner.document import Document
from medner.facts import allergies, medications
from medner.facts.measurements import MeasurementRow
from medner.facts.medications import MedicationRow
from medner.values.numbers import plain

_DECIDING = ("taken", "stopped", "not_taken", "contraindicated")
_WEAKER = ("planned", "past")  # these count only where the note says nothing else of the drug


class Course(NamedTuple):
    """A drug as its note leaves it. `row` decided the state, and `steps` are its latest regimen."""

    state: str
    row: MedicationRow
    steps: list[MedicationRow]


def courses(doc: Document) -> Iterator[Course]:
    """One for each drug of the patient's. Allergies, doubts and conditions have none."""
    allergens = {row["entity"] for row in allergies.TABLE.rows_of(doc)}
    rows = [row for row in medications.TABLE.rows_of(doc) if row["entity"] not in allergens]
    by_drug = defaultdict(list)
    for row in rows:
        by_drug[row.get("ingredient") or row["drug"].lower()].append(row)
    stops = [(place, row) for place, row in enumerate(rows) if row["state"] in ("stopped", "not_taken")]
    places = {row["entity"]: place for place, row in enumerate(rows)}
    for said in by_drug.values():
        deciding = [row for row in said if row["state"] in _DECIDING] or [r for r in said if r["state"] in _WEAKER]
        if not deciding:
            continue
        last = deciding[-1]
        if last["state"] == "taken":
            later = (stop for place, stop in stops if place > places[last["entity"]])
            last = _ending(last, later, doc.lang) or last
        state = _final_state(deciding, last)
        if state != "contraindicated":
            steps = _latest_regimen(said, deciding)
            yield Course(state, steps[0] if state == "taken" else last, steps)


def _ending(taken: MedicationRow, stops: Iterable[MedicationRow], lang: str) -> MedicationRow | None:
    """The first stop of the drug's class, or of a drug in the class that is taken."""
    return next((stop for stop in stops if _covers(stop, taken, lang) or _covers(taken, stop, lang)), None)


def _final_state(deciding: list[MedicationRow], last: MedicationRow) -> str:
    was_taken = any(row["state"] == "taken" for row in deciding)
    return "stopped" if was_taken and last["state"] != "taken" else last["state"]


def _latest_regimen(said: list[MedicationRow], deciding: list[MedicationRow]) -> list[MedicationRow]:
    """The steps of the last mention that has a dose or a frequency, or else of the first mention."""
    dosed = [row for row in deciding if row["dose"] or row["frequency"]] or deciding[:1]
    return [row for row in said if row["entity"] == dosed[-1]["entity"]]


def _covers(group: MedicationRow, drug: MedicationRow, lang: str) -> bool:
    """Whether the first row names a class that the second belongs to."""
    atc = drug.get("atc")
    if group.get("ingredient") or not atc:
        return False
    named = load_medicines(lang).named(group["drug"])
    return bool(named and named.kind == CLASS and atc.startswith(tuple(named.atc.split("|"))))


def calendar_date(timex: str | None) -> str | None:
    """The year, month or day that a TIMEX3 value fixes.

    >>> [calendar_date(value) for value in ("2024-03-05T08:30", "2024-W10", "199X", "XXXX-03-05", None)]
    ['2024-03-05', '2024', None, None, None]
    """
    found = re.match(r"[12]\d{3}(-\d\d){0,2}", timex or "")
    return found[0] if found else None


def note_day(doc: Document) -> str | None:
    return doc.date.isoformat() if doc.date else None


class Pressure(NamedTuple):
    loinc: str
    amount: float
    unit: str = "mm[Hg]"


def pressures(row: MeasurementRow) -> list[Pressure]:
    """The systolic and diastolic parts of a blood pressure; none, for any other result."""
    amounts = row["amounts"] or ()
    if row.get("analyte") != "blood_pressure" or len(amounts) != 2 or row["comparator"]:
        return []
    scale = (row["usual_amount"] or 0) / (row["amount"] or 1) or 1
    parts = zip(("8480-6", "8462-4"), amounts, strict=True)
    return [Pressure(loinc, plain(amount * scale)) for loinc, amount in parts]
