"""Amounts with UCUM units, from the parts that an amount pattern names."""

import re
from collections.abc import Mapping

from medner.document import Value
from medner.rules.parts import Parts
from medner.values.numbers import parse_number, plain

_DIVISOR = re.compile(r"(\d+(?:[.,]\d+)?)?(.*?)(?:-1)?")


def amount_value(parts: Parts, divisors: Mapping[str, str], decimal: str) -> Value | None:
    """`amount`, with `amount_max` for a range, `amounts` for "120/80", `comparator` and `unit`. None if ambiguous."""
    unit = parts.get("measure") or parts.get("count") or parts.get("quantity") or parts.get("degrees")
    written = (parts.get("n"), parts.get("n2"), parts.get("n3"))
    numbers = [parse_number(number, decimal, bool(unit)) for number in written if number is not None]
    factor = parts.get("factor", 1) * (-1 if "minus" in parts else 1)
    scaled = [plain((number + parts.get("half", 0)) * factor) for number in numbers if number is not None]
    if len(scaled) < len(numbers) or not scaled:
        return None
    value: Value = {"amount": scaled[0]}
    if "n2" in parts:
        value["amount_max"] = scaled[1]
    if "n3" in parts:
        value["amounts"] = scaled
    if comparator := parts.get("comparator") or parts.get("bound"):
        value["comparator"] = comparator
    for written_divisor in re.split(r"/|\.(?=[a-z])", parts.get("per", "").replace(" ", ""))[1:]:
        if not (divisor := _divisor(written_divisor, divisors)):
            return None
        unit = f"{unit or ''}/{divisor}"
    value["unit"] = unit
    return value


def _divisor(written: str, divisors: Mapping[str, str]) -> str | None:
    """In UCUM, whose operators go left to right and whose numbers are whole: "5ml" is "(5.mL)"."""
    found = _DIVISOR.fullmatch(written)
    if not found or found[2] not in divisors:
        return None
    size, unit = found[1], divisors[found[2]]
    if not size:
        return unit
    return f"({size}.{unit})" if size.isdigit() else f"{{{size.replace(',', '.')}_{unit}}}"
