"""What a drug's marketed strengths say about a written amount."""

from collections.abc import Sequence

from medner.coding.medicines.lists import Medicine

MILLIGRAMS = {"g": 1000, "mg": 1, "ug": 0.001, "ng": 0.000001}
PIECE = "{dose}"  # the unit of a bare count: "uno cada 8 horas"
PIECES = ("{tbl}", "{capsule}", "{sachet}", "{vial}", "{puff}", "{patch}", "{suppository}", PIECE)
MOST_PIECES = 4  # a greater number is an amount, not a count
PACK = 10  # so many pieces are the size of the box
_SPREAD = 4  # a dose is seldom under a quarter of the least strength, or over four times the greatest
_MARGIN = 20
_ABSURD = 100  # times the greatest strength: a slip of the unit, or of the decimal mark


def is_marketed(amount: float, medicine: Medicine) -> bool:
    return any(amount in strengths for strengths in medicine.marketed.values())


def unit_of(amount: float, medicine: Medicine) -> str | None:
    """The only unit in which this is a likely dose: "Eutirox 75" is in micrograms."""
    marketed = medicine.marketed
    exact = [unit for unit, strengths in marketed.items() if amount in strengths]
    near = [unit for unit, each in marketed.items() if min(each) / _SPREAD <= amount <= max(each) * _SPREAD]
    units = exact or near
    return units[0] if len(units) == 1 else None


def likeliest(amounts: Sequence[float], unit: str, medicine: Medicine) -> float | None:
    """The amount that is the fewest times off a strength on sale, if it is within a wide margin of one."""
    strengths = _strengths_in(unit, medicine)
    ratios = [(max(amount / each, each / amount), amount) for amount in amounts for each in strengths if each]
    ratio, amount = min(ratios, default=(0, None))
    return amount if ratio <= _MARGIN else None


def is_absurd(amount: float, unit: str, medicine: Medicine) -> bool:
    """As "Eutirox 100 mg" is."""
    return unit in MILLIGRAMS and any(amount > most * _ABSURD for most in sorted(_strengths_in(unit, medicine))[-1:])


def _strengths_in(unit: str, medicine: Medicine) -> list[float]:
    marketed = medicine.marketed
    if unit not in MILLIGRAMS:
        return marketed.get("[iU]" if unit == "U" else unit, [])
    masses = (own for own in marketed if own in MILLIGRAMS)
    return [strength * MILLIGRAMS[own] / MILLIGRAMS[unit] for own in masses for strength in marketed[own]]
