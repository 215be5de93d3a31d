"""Some columns of the facts are read from the note's words. Where a reviewer has decided, the decision stands."""

from medner.coding.medicines.coder import ATC
from medner.document import Document, Entity
from medner.facts import allergies, habits, measurements, medications
from medner.facts.index import code_in, name_in
from medner.review.states import ALLERGY_STATES, CONCEPTS, States, was_corrected
from medner.values.habits import CURRENT, FORMER, NEVER
from medner.values.results.coder import LOINC

_HABIT_STATES = {"present": CURRENT, "past": FORMER, "denied": NEVER}
_ALLERGY_ROWS = {state: in_row for in_row, state in ALLERGY_STATES.items()}
_ASSERTIONS = {"present": "Affirmed", "doubted": "Speculated", "denied": "Negated"}


def overrule(doc: Document, states: States) -> None:
    _by_codes(doc, {entity.id: entity for entity in doc.entities if was_corrected(entity, CONCEPTS)})
    stated = {entity.id: states.of(entity) for entity in doc.entities if was_corrected(entity, "Assertion")}
    for habit in habits.TABLE.rows_of(doc):
        if state := _HABIT_STATES.get(stated.get(habit["entity"], "")):
            assertion = "Negated" if state == NEVER else "Affirmed"
            habit.update({"state": state, "affirmed": state != NEVER, "assertion": assertion})
    rows = allergies.TABLE.rows_of(doc)
    for row in list(rows):
        if row["entity"] not in stated or not row["allergen"]:
            continue
        if state := _ALLERGY_ROWS.get(stated[row["entity"]]):
            is_affirmed = state == "present" and row["subject"] == "Patient"
            row.update({"state": state, "affirmed": is_affirmed, "assertion": _ASSERTIONS[state]})
        else:
            rows.remove(row)


def _by_codes(doc: Document, chosen: dict[str, Entity]) -> None:
    for result in measurements.TABLE.rows_of(doc):
        if (test := chosen.get(result["entity"])) and result["loinc"] != code_in(test, LOINC):
            result.update({"loinc": code_in(test, LOINC), "analyte": None, "usual_amount": None, "usual_unit": None})
    for row in (*medications.TABLE.rows_of(doc), *allergies.TABLE.rows_of(doc)):
        if drug := chosen.get(row["entity"]):
            row["ingredient"] = name_in(drug, ATC) or None
