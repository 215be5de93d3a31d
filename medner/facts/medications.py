"""Medications: what, how much, and whether it is taken."""

from collections.abc import Iterator

from medner.coding.medicines.coder import ATC
from medner.coding.medicines.evidence import Evidence
from medner.coding.medicines.lists import BRAND, CLASS, MEASURED, Medicine
from medner.coding.medicines.meanings import Meanings
from medner.document import Entity
from medner.facts.courses import OldCourses
from medner.facts.cues import CueMeanings
from medner.facts.dosing import Dosing, DosingReader
from medner.facts.index import NoteIndex, code_in, first_text, name_in, value_of
from medner.facts.states import unrealised_state
from medner.facts.table import MentionRow, Table, mention
from medner.labels import CRITERIA_SECTIONS, DRUG_DETAILS
from medner.recognition.allergens import AllergyWords
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook

_DRUG_TYPES = ("Pharmacologic Substance", "Antibiotic", "Clinical Drug")
_SHORT = 4  # letters: an unlisted name this short is a drug only with a dose
_NEAR = 80  # characters
_WORDS_NEAR = 20  # tokens
_PRESCRIBING = ("medication", "plan")  # sections
_STATES = {
    "Negated": "not_taken",
    "Speculated": "uncertain",
    "Hypothetical": "conditional",
    "Contraindicated": "contraindicated",
}


class MedicationRow(MentionRow):
    drug: str
    state: str
    dose: str | None
    amount: float | None
    unit: str | None
    form: str | None
    route: str | None
    frequency: str | None
    per_day: float | None
    as_needed: bool
    duration: str | None
    daily_dose: float | None
    daily_unit: str | None
    ingredient: str | None
    atc: str | None
    date: str | None


class Medications:
    """A row for each step of each medicine's regimen.

    A generic word, a part of a longer name, a drug's blood level and a substance that is no medicine have none.
    """

    def __init__(self, book: RuleBook) -> None:
        self._meanings, self._cues, self._dosing = Meanings(book), CueMeanings(book), DosingReader(book)
        self._evidence, self._allergy_words = Evidence(book, self._meanings), AllergyWords(book)
        self._measuring, self._old_courses = PhraseSet.listed("measuring_before", book.lists), OldCourses(book)
        self._taken_again = PhraseSet.listed("taken_again", book.lists)

    def __call__(self, note: NoteIndex) -> Iterator[MedicationRow]:
        last_states: dict[str, str] = {}  # by ingredient
        for drug in note.doc.labelled("CHEM", "PROC"):
            if drug.label == "PROC" and not self._is_a_denied_therapy(note, drug):
                continue
            medicine, meaning = self._meanings.of(drug), self._cues.of(drug)
            if self._is_medication(note, drug, medicine, meaning):
                medicine = medicine and self._meanings.with_strengths(medicine)
                state = _state(drug, meaning)
                if state == "taken" and self._old_courses.is_one(note, drug, medicine):
                    state = "past"
                if medicine:
                    name = medicine.ingredients or medicine.atc
                    if state == "taken" and last_states.get(name) == "stopped" and self._is_only_named(note, drug):
                        state = "stopped"
                    if state in ("taken", "planned", "stopped"):
                        last_states[name] = state
                for dosing in self._dosing(note, drug, medicine):
                    yield _row(note, drug, medicine, state, dosing)

    def _is_only_named(self, note: NoteIndex, drug: Entity) -> bool:
        """Whether nothing says that a drug is given: no regimen, no list of medicines, no word such as "restarted"."""
        if drug.section in _PRESCRIBING or note.details(drug, *DRUG_DETAILS):
            return False
        first, stop = note.tokens.covering(*note.doc.sentence_of(drug))
        place, _ = note.tokens.covering(drug.start, drug.end)
        around = range(max(first, place - _WORDS_NEAR), min(stop, place + _WORDS_NEAR))
        return not any(self._taken_again.starts_at(note.tokens.keys, i) for i in around)

    def _is_a_denied_therapy(self, note: NoteIndex, therapy: Entity) -> bool:
        """Such as "se suspende la anticoagulación", which ends the drugs of that class."""
        if therapy.attributes.get("Assertion") != "Negated":
            return False
        medicine = self._meanings.of(therapy)
        has_a_drug = any(entity.label == "CHEM" for entity in note.spans.overlapping(therapy.start, therapy.end))
        return bool(medicine and medicine.kind == CLASS) and not has_a_drug

    def _is_medication(self, note: NoteIndex, drug: Entity, medicine: Medicine | None, meaning: str | None) -> bool:
        """CHEM also covers what a laboratory measures, what the body makes and what people eat."""
        if self._meanings.is_no_medicine(drug.expansion or drug.text) or self._is_a_part(note, drug, medicine):
            return False
        details = note.details(drug, *DRUG_DETAILS, "Result_or_Value")
        if not any(detail.label == "Dose" for detail in details) and self._is_measured(note, drug, medicine):
            return False
        if medicine and medicine.guard != MEASURED:
            return (
                medicine.kind != CLASS or "Assertion" in drug.attributes or not self._introduces(note, drug, medicine)
            )
        if meaning == "allergy":
            return self._allergy_words.may_be_a_drug(drug.text)
        if medicine:
            return meaning == "stopped" or self._evidence.is_given(drug, note.tokens, details)
        if (len(drug.text) <= _SHORT or note.holders(drug, "PROC")) and not note.details(drug, "Dose", "Frequency"):
            return False
        types = " ".join(concept.type for concept in drug.concepts if concept.system == "UMLS")
        is_a_drug_by_type = any(kind in types for kind in _DRUG_TYPES) and "Biologically Active" not in types
        if drug.section in CRITERIA_SECTIONS or (is_a_drug_by_type and drug.section != "tests"):
            return is_a_drug_by_type or not types
        return meaning == "stopped" or self._evidence.is_given(drug, note.tokens, details)

    def _introduces(self, note: NoteIndex, mention: Entity, group: Medicine) -> bool:
        """Whether a class only leads to the drug that is meant: "tratamiento antibiótico con ceftriaxona"."""
        end = min(note.doc.sentence_of(mention)[1], mention.end + _NEAR)
        following = [e for e in note.spans.overlapping(mention.end, max(end, mention.end)) if e.label == "CHEM"]
        medicines = filter(None, map(self._meanings.of, following))
        prefixes = tuple(group.atc.split("|"))
        return any(other.kind != CLASS and other.atc.startswith(prefixes) for other in medicines)

    def _is_a_part(self, note: NoteIndex, drug: Entity, medicine: Medicine | None) -> bool:
        """Of a longer name. A plain drug within a disorder was still taken: "intoxicación por digoxina"."""
        if note.holders(drug, "CHEM", "PHYS") or (drug.incidental and not note.details(drug, "Dose")):
            return True
        is_plain = bool(medicine and not medicine.guard and medicine.kind != CLASS)
        return not is_plain and "Assertion" not in drug.attributes and bool(note.holders(drug, "DISO", "Observation"))

    def _is_measured(self, note: NoteIndex, drug: Entity, medicine: Medicine | None) -> bool:
        first, _ = note.tokens.covering(drug.start, drug.end)
        has_a_level = bool(note.details(drug, "Result_or_Value")) and not (medicine and medicine.kind == BRAND)
        is_listed = bool(medicine and not medicine.guard and drug.section != "tests")
        return self._measuring.ends_at(note.tokens.keys, first) or (has_a_level and not is_listed)


def _row(note: NoteIndex, drug: Entity, medicine: Medicine | None, state: str, dosing: Dosing) -> MedicationRow:
    step, dose = dosing.step, dosing.dose
    durations = step.labelled("Duration")
    # The strengths of a combination are in the order of its name, which only a brand fixes.
    is_ordered = not value_of(dose, "amounts") or bool(medicine and medicine.kind == BRAND)
    has_amount = is_ordered and not value_of(dose, "amount_max")
    is_named = medicine and medicine.kind != CLASS
    return {
        **mention(drug),
        "affirmed": drug.affirmed and state != "stopped",
        "drug": drug.text,
        "state": state,
        "dose": dose.text if dose else None,
        "amount": value_of(dose, "amount") if has_amount else None,
        "unit": value_of(dose, "unit") if has_amount else None,
        "form": first_text(step.labelled("Form") or note.details(drug, "Form")),
        "route": first_text(step.labelled("Route") or note.details(drug, "Route")),
        "frequency": dosing.frequency,
        "per_day": dosing.per_day,
        "as_needed": dosing.as_needed,
        "duration": value_of(durations[0], "timex") if durations else None,
        "daily_dose": dosing.daily.number if dosing.daily else None,
        "daily_unit": dosing.daily.unit if dosing.daily else None,
        "ingredient": medicine.ingredients if medicine and is_named else None if medicine else name_in(drug, ATC),
        "atc": code_in(drug, ATC),
        "date": note.date_of(drug),
    }


def _state(drug: Entity, meaning: str | None) -> str:
    by_assertion = dict.fromkeys(_STATES, meaning) if meaning in ("allergy", "stopped") else _STATES
    if state := unrealised_state(drug, by_assertion):
        return state
    if drug.incidental:
        return "uncertain"
    return "past" if drug.attributes.get("Status") == "History_of" else "taken"


TABLE = Table("medications", MedicationRow, Medications)
