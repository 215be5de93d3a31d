"""FHIR R4: one bundle a note. Every resource points back to its words in the note."""

import base64
import json
import uuid
from collections.abc import Iterator
from typing import Any

from medner.document import Document, Entity
from medner.labels import CRITERIA_SECTIONS

Json = dict[str, Any]

_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem/"
_SYSTEMS = {
    "UMLS": _TERMINOLOGY + "umls",
    "SNOMEDCT": "http://snomed.info/sct",
    "ICD10": "http://hl7.org/fhir/sid/icd-10",
    "ICD10CM": "http://hl7.org/fhir/sid/icd-10-cm",
    "HP": "http://human-phenotype-ontology.org",
    "LOINC": "http://loinc.org",
    "ATC": "http://www.whocc.no/atc",
    "RxNorm": "http://www.nlm.nih.gov/research/umls/rxnorm",
}
_NAMESPACE = uuid.UUID("7c1d5f0e-6b1c-4b57-9d0a-3f1f6c9a2e44")
_VERIFICATION = {None: "confirmed", "Negated": "refuted", "Speculated": "unconfirmed"}
_TAKING = {"taken": "active", "past": "unknown", "stopped": "stopped", "planned": "intended", "not_taken": "not-taken"}


def to_fhir(doc: Document) -> str:
    return json.dumps(_Bundle(doc).whole(), ensure_ascii=False) + "\n"


def _coded(system: str, code: str) -> Json:
    return {"coding": [{"system": _TERMINOLOGY + system, "code": code}]}


def _concept(entity: Entity) -> Json:
    coding = [
        {"system": _SYSTEMS.get(c.system) or f"urn:medner:system:{uuid.uuid5(_NAMESPACE, c.system)}", "code": c.code}
        | ({"display": c.name} if c.name else {})
        for c in entity.concepts
    ]
    return {"text": entity.text} | ({"coding": coding} if coding else {})


def _quantity(amount: float, unit: str | None) -> Json:
    return {"value": amount} | ({"unit": unit, "system": "http://unitsofmeasure.org", "code": unit} if unit else {})


class _Bundle:
    """What FHIR cannot mark as untrue of the patient is left out: hypotheses, trial criteria, findings of
    people who are not relatives, and a relative's negated or doubted disease."""

    def __init__(self, doc: Document) -> None:
        self._doc, self._entities = doc, {entity.id: entity for entity in doc.entities}
        self._note = uuid.uuid5(_NAMESPACE, json.dumps([doc.id, doc.text]))
        patient = doc.meta.get("patient")
        self._patient_id = uuid.uuid5(_NAMESPACE, patient) if patient else uuid.uuid5(self._note, "patient")
        self._patient = {"reference": self._patient_id.urn}

    def whole(self) -> Json:
        doc = self._doc
        attachment = {"contentType": "text/plain; charset=utf-8", "language": doc.lang}
        attachment |= {"data": base64.b64encode(doc.text.encode()).decode()} if doc.text else {}
        resources = [
            {"resourceType": "Patient", "id": str(self._patient_id)} | _identifier(doc.meta.get("patient")),
            {"resourceType": "DocumentReference", "id": str(self._note), "status": "current", "subject": self._patient}
            | {"content": [{"attachment": attachment}]}
            | _identifier(doc.id),
        ]
        found = [*self._problems(), *self._medications(), *self._procedures(), *self._observations()]
        resources += [self._anchored(entity, resource, number) for number, (entity, resource) in enumerate(found)]
        entries = [{"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource} for resource in resources]
        return {"resourceType": "Bundle", "type": "collection", "entry": entries}

    def _anchored(self, entity: Entity, resource: Json, number: int) -> Json:
        place = [
            {"url": "reference", "valueReference": {"reference": self._note.urn}},
            {"url": "offset", "valueInteger": entity.start},
            {"url": "length", "valueInteger": entity.end - entity.start},
        ]
        extension = {"url": "http://hl7.org/fhir/StructureDefinition/derivation-reference", "extension": place}
        return resource | {"id": str(uuid.uuid5(self._note, str(number))), "extension": [extension]}

    def _records(self, table: str) -> Iterator[tuple[Entity, Json]]:
        return ((self._entities[row["entity"]], row) for row in self._doc.records.get(table, ()))

    def _problems(self) -> Iterator[tuple[Entity, Json]]:
        for entity, row in self._records("problems"):
            assertion = entity.attributes.get("Assertion")
            if entity.incidental or entity.section in CRITERIA_SECTIONS or row["status"] == "Future":
                continue
            if row["subject"] == "Family_member" and assertion is None:
                history = {"resourceType": "FamilyMemberHistory", "status": "partial", "patient": self._patient}
                yield (
                    entity,
                    history
                    | {"relationship": _coded("v3-RoleCode", "FAMMEMB"), "condition": [{"code": _concept(entity)}]},
                )
            elif row["subject"] == "Patient" and assertion in _VERIFICATION:
                verification = _coded("condition-ver-status", _VERIFICATION[assertion])
                condition = {"resourceType": "Condition", "subject": self._patient, "code": _concept(entity)}
                recorded = {"recordedDate": self._doc.date.isoformat()} if self._doc.date else {}
                yield entity, condition | {"verificationStatus": verification} | recorded

    def _medications(self) -> Iterator[tuple[Entity, Json]]:
        for entity, row in self._records("medications"):
            if row["state"] == "allergy":
                allergy = {"resourceType": "AllergyIntolerance", "patient": self._patient, "code": _concept(entity)}
                yield entity, allergy | {"clinicalStatus": _coded("allergyintolerance-clinical", "active")}
            elif row["state"] in _TAKING:
                statement = {
                    "resourceType": "MedicationStatement",
                    "status": _TAKING[row["state"]],
                    "subject": self._patient,
                }
                dosage = self._dosage(row)
                yield (
                    entity,
                    statement
                    | {"medicationCodeableConcept": _concept(entity)}
                    | ({"dosage": [dosage]} if dosage else {}),
                )

    def _dosage(self, row: Json) -> Json:
        written = " ".join(filter(None, (row["dose"], row["form"], row["route"], row["frequency"])))
        dosage: Json = {"text": written} if written else {}
        if row["route"]:
            dosage["route"] = {"text": row["route"]}
        if row["as_needed"]:
            dosage["asNeededBoolean"] = True
        if row["daily_dose"]:
            dosage["doseAndRate"] = [{"rateQuantity": _quantity(row["daily_dose"], row["daily_unit"] + "/d")}]
        if row["per_day"] and row["per_day"] == int(row["per_day"]):
            dosage["timing"] = {"repeat": {"frequency": int(row["per_day"]), "period": 1, "periodUnit": "d"}}
        return dosage

    def _procedures(self) -> Iterator[tuple[Entity, Json]]:
        measured = {entity for entity, _ in self._records("measurements")}
        for entity in self._doc.labelled("PROC"):
            not_done = entity.attributes.get("Assertion") == "Negated" and "Subject" not in entity.attributes
            if entity not in measured and (entity.affirmed or (not_done and entity.section not in CRITERIA_SECTIONS)):
                status = "completed" if entity.affirmed else "not-done"
                yield (
                    entity,
                    {"resourceType": "Procedure", "status": status, "subject": self._patient, "code": _concept(entity)},
                )

    def _observations(self) -> Iterator[tuple[Entity, Json]]:
        for entity, row in self._records("measurements"):
            if not entity.affirmed:
                continue
            value: Json = {"valueString": row["result"]}
            if row["amount_max"] is not None:
                ends = {"low": row["amount"], "high": row["amount_max"]}
                value = {"valueRange": {end: _quantity(amount, row["unit"]) for end, amount in ends.items()}}
            elif row["amount"] is not None and not row["amounts"]:
                comparator = {"comparator": row["comparator"]} if row["comparator"] else {}
                value = {"valueQuantity": _quantity(row["amount"], row["unit"]) | comparator}
            yield (
                entity,
                {"resourceType": "Observation", "status": "final", "subject": self._patient, "code": _concept(entity)}
                | value,
            )


def _identifier(value: str | None) -> Json:
    return {"identifier": [{"value": value}]} if value else {}
