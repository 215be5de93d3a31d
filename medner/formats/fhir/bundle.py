"""A note's facts as resources. Every resource points back to its words in the note."""

import base64
import json
import uuid
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

from medner.document import Concept, Document, Entity
from medner.facts import allergies, habits, measurements, problems, procedures
from medner.facts.table import MentionRow, Table
from medner.formats.clinical import calendar_date, courses, note_day
from medner.formats.fhir.dosage import dosage
from medner.formats.fhir.elements import NAMESPACE, Json, concept, concept_of, present, status
from medner.formats.fhir.results import habit, result
from medner.labels import CRITERIA_SECTIONS

Row = TypeVar("Row", bound=MentionRow)
Found = Iterator[tuple[MentionRow, Json]]

_VERIFICATION = {"Affirmed": "confirmed", "Negated": "refuted", "Speculated": "unconfirmed"}
_TAKING = {"taken": "active", "past": "unknown", "stopped": "stopped", "planned": "intended", "not_taken": "not-taken"}
_DONE = {"done": "completed", "not_done": "not-done"}
# What the note says of an allergy is no proof by test, which is what "confirmed" would claim.
_ALLERGY = {"present": None, "none_known": None, "doubted": "unconfirmed", "denied": "refuted"}
_CATEGORIES = {"drug": "medication", "contrast": "medication", "food": "food", "environment": "environment"}
_NONE_KNOWN = {"drug": Concept("SNOMEDCT", "409137002"), "food": Concept("SNOMEDCT", "429625007")}
_NO_KNOWN_ALLERGY = Concept("SNOMEDCT", "716186003")


def to_fhir(doc: Document) -> str:
    return json.dumps(_Bundle(doc).whole(), ensure_ascii=False) + "\n"


class _Bundle:
    """What FHIR cannot mark as untrue of the patient is left out: hypotheses, trial criteria, findings of
    people who are not relatives, and a relative's negated or doubted disease."""

    def __init__(self, doc: Document) -> None:
        self._doc, self._entities, self._day = doc, {entity.id: entity for entity in doc.entities}, note_day(doc)
        self._note = uuid.uuid5(NAMESPACE, json.dumps([doc.id, doc.text]))
        patient = doc.meta.get("patient")
        self._patient_id = uuid.uuid5(NAMESPACE, patient) if patient else uuid.uuid5(self._note, "patient")
        self._patient = {"reference": self._patient_id.urn}

    def whole(self) -> Json:
        doc = self._doc
        attachment = present(
            contentType="text/plain; charset=utf-8",
            language=doc.lang,
            data=base64.b64encode(doc.text.encode()).decode(),
            creation=self._day,
        )
        resources = [
            {"resourceType": "Patient", "id": str(self._patient_id)} | _identifier(doc.meta.get("patient")),
            {"resourceType": "DocumentReference", "id": str(self._note), "status": "current", "subject": self._patient}
            | {"content": [{"attachment": attachment}]}
            | _identifier(doc.id),
        ]
        found = [
            *self._problems(),
            *self._allergies(),
            *self._medications(),
            *self._procedures(),
            *self._observations(),
        ]
        resources += [self._anchored(row, resource, number) for number, (row, resource) in enumerate(found)]
        entries = [{"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource} for resource in resources]
        return {"resourceType": "Bundle", "type": "collection", "entry": entries}

    def _anchored(self, row: MentionRow, resource: Json, number: int) -> Json:
        entity = self._entities[row["entity"]]
        place = [
            {"url": "reference", "valueReference": {"reference": self._note.urn}},
            {"url": "offset", "valueInteger": entity.start},
            {"url": "length", "valueInteger": entity.end - entity.start},
        ]
        extension = {"url": "http://hl7.org/fhir/StructureDefinition/derivation-reference", "extension": place}
        return resource | {"id": str(uuid.uuid5(self._note, str(number))), "extension": [extension]}

    def _records(self, table: Table[Row]) -> Iterator[tuple[Entity, Row]]:
        return ((self._entities[row["entity"]], row) for row in table.rows_of(self._doc))

    def _problems(self) -> Found:
        for entity, row in self._records(problems.TABLE):
            if entity.incidental or row["section"] in CRITERIA_SECTIONS or row["status"] == "Future":
                continue
            is_a_relatives = row["subject"] == "Family_member" or row["status"] == "Family_history_of"
            if is_a_relatives and row["assertion"] == "Affirmed":
                history = present(
                    resourceType="FamilyMemberHistory",
                    status="partial",
                    patient=self._patient,
                    date=self._day,
                    relationship=status("v3-RoleCode", "FAMMEMB"),
                    condition=[{"code": concept_of(entity)}],
                )
                yield row, history
            elif row["subject"] == "Patient" and not is_a_relatives and row["assertion"] in _VERIFICATION:
                condition = present(
                    resourceType="Condition",
                    subject=self._patient,
                    code=concept_of(entity),
                    verificationStatus=status("condition-ver-status", _VERIFICATION[row["assertion"]]),
                    onsetDateTime=calendar_date(row["date"]) if row["affirmed"] else None,
                    recordedDate=self._day,
                )
                yield row, condition

    def _allergies(self) -> Found:
        for entity, row in self._records(allergies.TABLE):
            if row["subject"] != "Patient":
                continue
            is_named, verification = row["state"] != "none_known", _ALLERGY[row["state"]]
            none_known = concept("", [_NONE_KNOWN.get(row["kind"] or "", _NO_KNOWN_ALLERGY)])
            allergy = present(
                resourceType="AllergyIntolerance",
                patient=self._patient,
                code=concept_of(entity) if is_named else none_known,
                clinicalStatus=status(
                    "allergyintolerance-clinical", "inactive" if row["state"] == "denied" else "active"
                ),
                verificationStatus=verification and status("allergyintolerance-verification", verification),
                type=("intolerance" if row["intolerance"] else "allergy") if is_named else None,
                category=[_CATEGORIES[row["kind"]]] if is_named and row["kind"] in _CATEGORIES else None,
                reaction=row["reaction"] and [{"manifestation": [{"text": row["reaction"]}]}],
                recordedDate=self._day,
            )
            yield row, allergy

    def _medications(self) -> Found:
        details = defaultdict(list)
        for relation in self._doc.relations:
            details[relation.head.id].append(relation.tail)
        for state, row, steps in courses(self._doc):
            dosages = [found for step in steps if (found := dosage(step, details[step["entity"]]))]
            if len(dosages) > 1:
                dosages = [{"sequence": number} | step for number, step in enumerate(dosages, 1)]
            statement = present(
                resourceType="MedicationStatement",
                status=_TAKING[state],
                subject=self._patient,
                medicationCodeableConcept=concept_of(self._entities[steps[0]["entity"]]),
                effectiveDateTime=calendar_date(row.get("date"))
                or (None if state in ("past", "planned") else self._day),
                dateAsserted=self._day,
                dosage=dosages,
            )
            yield row, statement

    def _procedures(self) -> Found:
        for entity, row in self._records(procedures.TABLE):
            if row["state"] in _DONE and row["assertion"] != "Contraindicated":
                procedure = present(
                    resourceType="Procedure",
                    status=_DONE[row["state"]],
                    subject=self._patient,
                    code=concept_of(entity),
                    performedDateTime=calendar_date(row["date"]),
                )
                yield row, procedure

    def _observations(self) -> Found:
        """An earlier value has the note's date no more than it is the present result."""
        observation = {"resourceType": "Observation", "status": "final", "subject": self._patient}
        for entity, row in self._records(measurements.TABLE):
            if row["affirmed"] and not row.get("is_earlier"):
                day = calendar_date(row.get("date")) or self._day
                yield row, observation | result(row, entity, self._doc.lang) | present(effectiveDateTime=day)
        for statement in habits.TABLE.rows_of(self._doc):
            yield statement, observation | habit(statement) | present(effectiveDateTime=self._day)


def _identifier(value: str | None) -> Json:
    return {"identifier": [{"value": value}]} if value else {}
