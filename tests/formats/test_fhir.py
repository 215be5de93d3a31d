"""Bundles say what the note says, and keep R4's error-level invariants."""

import base64
import json

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhirpathpy import evaluate
from fhirpathpy.models import models

from medner.formats.fhir import to_fhir
from tests.conftest import SAMPLES

DAY = "2024-03-15"
_VERIFIED = "verificationStatus.coding.where(code = 'entered-in-error')"
_UNITS = "('s' | 'min' | 'h' | 'd' | 'wk' | 'mo' | 'a')"
# Each invariant's key, the elements that it is about, and its rule in FHIRPath, narrowed to what these bundles hold.
INVARIANTS = [
    ("bdl-1", "Bundle", "total.empty() or (type = 'searchset') or (type = 'history')"),
    ("bdl-3", "Bundle.entry", "request.empty()"),
    ("bdl-4", "Bundle.entry", "response.empty()"),
    ("bdl-7", "Bundle", "entry.fullUrl.isDistinct()"),
    ("bdl-8", "Bundle.entry", "fullUrl.exists() implies fullUrl.contains('/_history/').not()"),
    ("ait-1", "AllergyIntolerance", f"{_VERIFIED}.exists() or clinicalStatus.exists()"),
    ("ait-2", "AllergyIntolerance", f"{_VERIFIED}.empty() or clinicalStatus.empty()"),
    ("con-4", "Condition", "abatement.empty() or clinicalStatus.exists()"),
    ("con-5", "Condition", f"{_VERIFIED}.empty() or clinicalStatus.empty()"),
    ("obs-6", "Observation", "dataAbsentReason.empty() or value.empty()"),
    ("obs-7", "Observation", "value.empty() or component.code.coding.code.intersect(code.coding.code).empty()"),
    ("fhs-1", "FamilyMemberHistory", "age.empty() or born.empty()"),
    ("att-1", "DocumentReference.content.attachment", "data.empty() or contentType.exists()"),
    (
        "ext-1",
        "descendants().where(url.exists())",
        "extension.exists() != (children().count() > extension.count() + 1)",
    ),
    ("rng-2", "descendants().where(low.exists())", "high.empty() or (low.value <= high.value)"),
    ("sqty-1", "descendants().where(low.exists()).children()", "comparator.empty()"),
    ("qty-3", "descendants().where(unit.exists())", "code.empty() or system.exists()"),
    ("ref-1", "descendants().reference", "startsWith('#').not()"),
    ("tim-2", "MedicationStatement.dosage.timing.repeat", f"period.empty() or (periodUnit in {_UNITS})"),
    ("tim-5", "MedicationStatement.dosage.timing.repeat", "period.exists() implies period >= 0"),
    ("tim-6", "MedicationStatement.dosage.timing.repeat", "periodMax.empty() or period.exists()"),
    (
        "drt-1",
        "MedicationStatement.dosage.timing.repeat.boundsDuration",
        f"value.exists() and system = %ucum and (code in {_UNITS})",
    ),
]


def broken(bundle):
    for resource in [bundle | {"entry": [{"fullUrl": e["fullUrl"]} for e in bundle["entry"]]}, *resources_of(bundle)]:
        for key, elements, rule in INVARIANTS:
            if evaluate(resource, f"{elements}.all({rule})", {}, models["r4"]) != [True]:
                yield key


def resources_of(bundle):
    return [entry["resource"] for entry in bundle["entry"]]


def has_empty(element):
    """Against ele-1."""
    children = element.values() if isinstance(element, dict) else element if isinstance(element, list) else ()
    return element in (None, "", [], {}) or any(map(has_empty, children))


def checked(doc):
    written = to_fhir(doc)
    Bundle.model_validate_json(written)
    bundle = json.loads(written)
    assert list(broken(bundle)) == []
    assert not has_empty(bundle)
    return resources_of(bundle)


@pytest.fixture(scope="module")
def facts(pipeline):
    return lambda text: checked(pipeline(text, DAY))[2:]


def code(concept):
    return concept["coding"][0]["code"]


def test_the_invariants_can_fail(pipeline):
    bundle = json.loads(to_fhir(pipeline("Glucemia 100-120 mg/dl. Alergia a penicilina.")))
    allergy, result = resources_of(bundle)[2:]
    result["valueRange"]["low"]["value"] = 300
    del allergy["clinicalStatus"]
    assert list(broken(bundle)) == ["ait-1", "rng-2"]


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.txt")), ids=lambda path: path.stem)
def test_samples_are_valid_and_use_no_private_system(pipeline, path):
    assert "urn:medner" not in json.dumps(checked(pipeline(path.read_text(encoding="utf-8"), DAY)))


def test_only_what_is_true_of_the_patient(discharge):
    found = checked(discharge)
    of = {kind: [r for r in found if r["resourceType"] == kind] for kind in {r["resourceType"] for r in found}}
    conditions = [(r["code"]["text"], code(r["verificationStatus"])) for r in of["Condition"]]
    assert {("hemoptisis", "refuted"), ("neumonía", "unconfirmed"), ("tos", "confirmed")} <= set(conditions)
    assert [text for text, _ in conditions].count("disnea") == 1  # the second is a hypothesis
    assert "cáncer de mama" not in dict(conditions)
    assert of["FamilyMemberHistory"][0]["condition"][0]["code"]["text"] == "cáncer de mama"
    assert [r["code"]["text"] for r in of["AllergyIntolerance"]] == ["penicilina"]
    drugs = [r["medicationCodeableConcept"]["text"] for r in of["MedicationStatement"]]
    assert drugs == ["Metformina", "Enalapril", "Levofloxacino"]
    assert all(r["effectiveDateTime"] for r in of["Observation"] + of["MedicationStatement"])
    text = base64.b64decode(of["DocumentReference"][0]["content"][0]["attachment"]["data"]).decode()
    for resource in of["Condition"] + of["Procedure"]:
        _, offset, length = (part.get("valueInteger") for part in resource["extension"][0]["extension"])
        assert text[offset : offset + length] == resource["code"]["text"]


def test_an_empty_note_and_headings_give_no_facts(facts):
    assert facts("") == facts("EXPLORACIÓN FÍSICA\nTel 600 000 000\nTRATAMIENTO\nSe suspende.") == []


def test_blood_pressure_is_a_panel(facts):
    [panel] = facts("TA 150/90.")
    assert (code(panel["code"]), code(panel["category"][0]), panel["effectiveDateTime"]) == (
        "85354-9",
        "vital-signs",
        DAY,
    )
    parts = [
        (code(part["code"]), part["valueQuantity"]["value"], part["valueQuantity"]["code"])
        for part in panel["component"]
    ]
    assert parts == [("8480-6", 150, "mm[Hg]"), ("8462-4", 90, "mm[Hg]")]


def test_a_change_gives_the_present_result(facts):
    [result] = facts("La glucemia descendió de 300 a 120 mg/dl.")
    assert (result["valueQuantity"]["value"], result["valueQuantity"]["code"]) == (120, "mg/dL")


@pytest.mark.parametrize(
    ("text", "dose", "repeat"),
    [
        ("Amoxicilina 500 mg cada 8 horas.", ("doseQuantity", 500, "mg"), (1, 8, "h")),
        ("Amoxicilina 1 g dos veces al día.", ("doseQuantity", 1, "g"), (2, 1, "d")),
        ("Fentanilo 25 mcg/h cada 72 horas.", ("rateQuantity", 25, "ug/h"), (1, 72, "h")),
        ("Metformina 850 mg 2 comprimidos cada 12 h.", ("doseQuantity", 1700, "mg"), (1, 12, "h")),
        ("Enalapril 20 mg 1-0-1/2.", ("rateQuantity", 30, "mg/d"), (2, 1, "d")),
        ("Metotrexato 15 mg semanal.", ("doseQuantity", 15, "mg"), (1, 1, "wk")),
        ("Paracetamol 1 g cada 6-8 h si precisa.", ("doseQuantity", 1, "g"), (1, 6, "h")),
    ],
)
def test_dosage(facts, text, dose, repeat):
    [dosage] = facts(text)[0]["dosage"]
    [(kind, amount)] = dosage["doseAndRate"][0].items()
    assert (kind, amount["value"], amount["code"]) == dose
    assert tuple(dosage["timing"]["repeat"][name] for name in ("frequency", "period", "periodUnit")) == repeat


def test_a_taper_is_one_statement(facts):
    [statement] = facts("Prednisona 30 mg/24h 5 días, luego 15 mg/24h.")
    assert [(d["sequence"], d["doseAndRate"][0]["doseQuantity"]["value"]) for d in statement["dosage"]] == [
        (1, 30),
        (2, 15),
    ]


@pytest.mark.parametrize("stop", ["Se suspende el acenocumarol.", "Se suspende la anticoagulación."])
def test_a_drug_that_is_then_stopped_is_not_active(facts, stop):
    found = facts(f"Toma Sintrom y Adiro. {stop}")
    states = {r["medicationCodeableConcept"]["text"]: r["status"] for r in found}
    assert (states["Sintrom"], [name for name in states if states[name] == "active"]) == ("stopped", ["Adiro"])


def test_allergies(facts):
    found = facts("Posible alergia a ibuprofeno. No alergia a sulfamidas.")
    assert [(r["resourceType"], r["code"]["text"], code(r["verificationStatus"])) for r in found] == [
        ("AllergyIntolerance", "ibuprofeno", "unconfirmed"),
        ("AllergyIntolerance", "sulfamidas", "refuted"),
    ]
    assert [code(r["code"]) for r in facts("NAMC.")] == ["409137002"]


def test_habits(facts):
    [habit] = facts("Exfumador.")
    assert (code(habit["code"]), code(habit["valueCodeableConcept"])) == ("72166-2", "8517006")
