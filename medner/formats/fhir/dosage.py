"""A step of a drug's regimen as a FHIR Dosage."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from medner.document import Entity, Value
from medner.facts.medications import MedicationRow
from medner.formats.fhir.elements import Json, amount_or_range, present, quantity
from medner.values.numbers import plain
from medner.values.regimens.strengths import PIECES
from medner.values.units import factor

_LENGTH = re.compile(r"(PT?)(\d+(?:\.\d+)?)([A-Z])")
_TIME_UNITS = {"PTS": "s", "PTM": "min", "PTH": "h", "PD": "d", "PW": "wk", "PM": "mo", "PY": "a"}
_PER_TIME = ("/min", "/h", "/d", ".h)", ".min)")


class Length(NamedTuple):
    number: float
    unit: str


def dosage(step: MedicationRow, details: Sequence[Entity]) -> Json:
    """`details` are the drug's doses and frequencies. What they do not settle is left to `text`."""
    frequencies = [d.value or {} for d in details if d.label == "Frequency" and d.text == step["frequency"]]
    frequency = frequencies[0] if frequencies else {}
    repeat = _repeat(step, frequency)
    if bounds := _length(step["duration"]):
        repeat["boundsDuration"] = quantity(*bounds)
    dose = _dose(step, [detail for detail in details if detail.label == "Dose"], frequency)
    return present(
        text=" ".join(filter(None, (step["dose"], step["form"], step["route"], step["frequency"]))),
        timing=present(repeat=repeat),
        asNeededBoolean=step["as_needed"] or None,
        route=present(text=step["route"]),
        doseAndRate=[dose] if dose else None,
    )


def _length(timex: str | None) -> Length | None:
    parts = _LENGTH.fullmatch(timex or "")
    unit = parts and _TIME_UNITS.get(parts[1] + parts[3])
    return Length(plain(float(parts[2])), unit) if parts and unit else None


def _repeat(step: MedicationRow, frequency: Value) -> Json:
    period, longest = _length(frequency.get("timex")), _length(frequency.get("timex_max"))
    times = re.fullmatch(r"([1-9]\d*)X", frequency.get("freq", "1X"))
    if period and times and (not longest or longest.unit == period.unit):
        most = longest.number if longest and longest.number > period.number else None
        return present(frequency=int(times[1]), period=period.number, periodMax=most, periodUnit=period.unit)
    per_day = step["per_day"]
    return {"frequency": int(per_day), "period": 1, "periodUnit": "d"} if per_day and per_day % 1 == 0 else {}


def _dose(step: MedicationRow, doses: Sequence[Entity], frequency: Value) -> Json:
    """What is taken each time, or at what rate. A tablet's strength is no dose unless one tablet is taken."""
    amount, unit, daily = step["amount"], step["unit"], step["daily_dose"]
    value = next((dose.value for dose in doses if dose.text == step["dose"]), None) or Value()
    if amount is None or not unit or {"amounts", "comparator"} & value.keys():
        return {}
    if unit.endswith(_PER_TIME):
        return amount_or_range("rate", amount, value.get("amount_max"), unit)
    counts = [(dose.value or {}).get("amount") for dose in doses if (dose.value or {}).get("unit") in PIECES]
    portions = {portion for portion in frequency.get("schedule", [1]) if portion}
    is_even = len(portions) == 1 and len(set(counts)) < 2 and (bool(frequency) or len(doses) == 1 or not daily)
    if daily and step["per_day"]:
        if not is_even:
            return {"rateQuantity": quantity(daily, f"{step['daily_unit']}/d")}
        scale = factor(step["daily_unit"], unit)
        each = daily / step["per_day"]
        return {"doseQuantity": quantity(plain(each * scale), unit) if scale else quantity(each, step["daily_unit"])}
    is_plain = is_even and portions == {1} and (unit in PIECES or len(doses) == 1 + counts.count(1))
    if not is_plain or "%" in unit or "L" in unit.partition("/")[2]:
        return {}
    return amount_or_range("dose", amount, value.get("amount_max"), unit)
