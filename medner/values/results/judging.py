"""Decide whether a number is a value of the test that a name stands for."""

from collections.abc import Sequence
from typing import NamedTuple

from medner.values.results.analytes import Analyte, AnalyteValue, Catalogue, Fit, Name, Needs, best_reading
from medner.values.results.quantities import Quantity
from medner.values.units import factor

BLOOD = frozenset({"blood", "arterial", "venous"})
_ANY_SPECIMEN = frozenset({"vital", "heart and lung", "urine"})  # panels that no specimen changes
_PER_FIELD = "/[HPF]"  # of a microscope
_PAIRED = frozenset({"blood_pressure", "glasgow"})  # "120/80", "14/15"


class Verdict(NamedTuple):
    """`elsewhere` is the specimen as written, when the test is not listed for it."""

    reading: AnalyteValue
    name: Name
    needs: Needs
    elsewhere: str | None = None


class Judge:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def __call__(
        self, names: list[Name], spelling: str, quantity: Quantity, specimen: tuple[str, str] | None
    ) -> Verdict | None:
        """`specimen` is its kind and its words. Names that are spelt in the text's case are tried first."""
        exact = [name for name in names if name.spelling.replace(" ", "") == spelling]
        for tried in filter(None, (exact, names)):
            usable = [name for name in tried if quantity.unit or name.needs is not Needs.UNIT]
            if usable and (verdict := self._verdict(usable, quantity, specimen)):
                needs = _needs(verdict, spelling, quantity.unit)
                if needs is not Needs.COMPANY or verdict.reading.fit is Fit.COMMON:
                    return verdict._replace(needs=needs)
        return None

    def _verdict(self, names: list[Name], quantity: Quantity, specimen: tuple[str, str] | None) -> Verdict | None:
        kind, wording = specimen or ("blood", "")
        analytes = list(dict.fromkeys(name.analyte for name in names))
        if quantity.second is not None:
            analytes = [analyte for analyte in analytes if analyte.id in _PAIRED]
        local = [variant for analyte in analytes for variant in self._catalogue.variants(analyte, kind)]
        reading = read_as(local, quantity) or self.reading(analytes, quantity)
        if reading is None:
            return None
        analyte = reading.analyte
        name = next(name for name in names if name.analyte.id in (analyte.id, analyte.variant_of))
        if not reading.fit and name.needs is not Needs.VALUE:
            return None
        unlisted = kind not in BLOOD and not local and not analyte.specimen and analyte.panel not in _ANY_SPECIMEN
        return Verdict(reading, name, name.needs, wording if unlisted else None)

    def reading(self, analytes: Sequence[Analyte], quantity: Quantity) -> AnalyteValue | None:
        """The value as that of one of these analytes, or of the variant that its unit calls for."""
        family = self._catalogue.with_variants(analytes)
        if reading := read_as(family, quantity):
            return reading
        if not quantity.unit:
            return None
        in_urine = [variant for analyte in analytes for variant in self._catalogue.variants(analyte, "urine")]
        in_sediment = [variant for variant in in_urine if variant.unit == _PER_FIELD]
        return read_as(in_sediment, quantity) or _despite_the_unit(family, quantity)


def read_as(analytes: Sequence[Analyte], quantity: Quantity) -> AnalyteValue | None:
    return best_reading(analytes, quantity.amounts, quantity.unit) if analytes else None


def _despite_the_unit(analytes: Sequence[Analyte], quantity: Quantity) -> AnalyteValue | None:
    """A unit cut short ("creatinina 2 mg") or miswritten ("Hb 12 mg/dL") does not hide a common value,
    but the value is not converted. A dose's unit does hide it."""
    unit = quantity.unit or ""
    reading = best_reading(analytes, quantity.amounts, None)
    if reading is None or reading.fit is not Fit.COMMON:
        return None
    scales = [scale.unit.split("/") for scale in reading.analyte.scales]
    if any(len(parts) > 1 and factor(unit, parts[0]) == 1 for parts in scales):
        return reading._replace(usual=None)
    per_volume = "/" in unit and factor(unit.rpartition("/")[2], "L") and len(scales[0]) > 1
    return reading._replace(usual=None, fit=Fit.PLAUSIBLE) if per_volume else None


def _needs(verdict: Verdict, spelling: str, unit: str | None) -> Needs:
    """A unit of its own is as good as company. A lone letter in the wrong case needs company."""
    doubtful = verdict.needs is Needs.COMPANY or (len(spelling) == 1 and spelling != verdict.name.spelling)
    if not doubtful:
        return verdict.needs
    return Needs.UNIT if unit not in (None, "%") and verdict.reading.usual is not None else Needs.COMPANY
