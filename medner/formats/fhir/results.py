"""A result, or a habit, as the code and value of a FHIR Observation."""

from medner.document import Concept, Entity
from medner.facts.habits import HabitRow
from medner.facts.measurements import MeasurementRow
from medner.formats.clinical import pressures
from medner.formats.fhir.elements import Json, amount_or_range, concept, concept_of, present, quantity, status
from medner.values.results.analytes import catalogue

_SMOKING_STATUS = Concept("LOINC", "72166-2")
_SMOKING = {"current": "77176002", "former": "8517006"}
_NON_SMOKER = "8392000"  # a note that says "no fuma" does not say that they never did
_DRINKING_STATUS = Concept("LOINC", "11331-6")
_DRINKING = {"current": "219006", "former": "82581004", "never": "105542008"}


def result(row: MeasurementRow, test: Entity, lang: str) -> Json:
    analyte = catalogue(lang).analytes.get(row.get("analyte") or "")
    category = analyte and ("vital-signs" if analyte.panel == "vital" else "laboratory")
    components = [
        {"code": concept("", [Concept("LOINC", part.loinc)]), "valueQuantity": quantity(part.amount, part.unit)}
        for part in pressures(row)
    ]
    # A test's mention can have several results, in several units, and so the row has the last word on its LOINC code.
    codes = [Concept("LOINC", loinc)] if (loinc := row.get("loinc")) else []
    codes += [other for other in test.concepts if other.system != "LOINC"]
    return present(
        category=category and [status("observation-category", category)],
        code=concept(test.text, codes) if loinc else concept_of(test),
        component=components,
    ) | ({} if components else _value(row))


def _value(row: MeasurementRow) -> Json:
    amount, highest, unit = row["amount"], row["amount_max"], row["unit"]
    if amount is None or row["amounts"] or (highest is not None and highest < amount):
        return {"valueString": row["result"]}
    if not unit and (usual := row.get("usual_amount")) is not None and highest is None:
        amount, unit = usual, row["usual_unit"]
    value = amount_or_range("value", amount, highest, unit)
    if row["comparator"] in ("<", "<=", ">=", ">") and "valueQuantity" in value:
        value["valueQuantity"]["comparator"] = row["comparator"]
    return value


def habit(row: HabitRow) -> Json:
    if row["habit"] == "tobacco":
        question, answer = _SMOKING_STATUS, _SMOKING.get(row["state"], _NON_SMOKER)
    else:
        question, answer = _DRINKING_STATUS, _DRINKING[row["state"]]
    return present(
        category=[status("observation-category", "social-history")],
        code=concept(row["habit"], [question]),
        valueCodeableConcept=concept(row["statement"], [Concept("SNOMEDCT", answer)]),
        note=row["quantity"] and [{"text": row["quantity"]}],
    )
