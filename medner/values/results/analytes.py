"""The listed analytes and vital signs: their names, codes, units and the values that they can have."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from medner.rules.loading import lexicon_folder
from medner.text.keys import phrase_key
from medner.values.numbers import plain
from medner.values.units import factor

_POINT_LEFT_OUT = "{thousandths}"  # a density written "1020"
_SCALE = re.compile(r"(?P<unit>[^=:]+)(?:=(?P<factor>[\d.]+)(?P<offset>[+-][\d.]+)?)?(?::(?P<loinc>.+))?")


class Fit(IntEnum):
    """How well a number suits an analyte."""

    NONE = 0
    PLAUSIBLE = 1
    COMMON = 2


class Needs(StrEnum):
    """What a name needs before it counts. The values are the columns of a language's list."""

    VALUE = "variants"
    PLAUSIBLE_VALUE = "short"
    COMPANY = "in_company"  # another result of its panel close by, or a unit
    UNIT = "with_unit"


class Scale(NamedTuple):
    """A unit that an analyte comes in, with the way from it to the usual one."""

    unit: str
    factor: float
    offset: float
    loinc: str
    unwritten: bool  # a bare number may be in it


@dataclass(frozen=True, eq=False)
class Analyte:
    """A laboratory test or vital sign. Its ranges are in its usual `unit`, and are not reference ranges."""

    id: str
    name: str
    panel: str
    loinc: str
    unit: str
    common: tuple[float, float]
    plausible: tuple[float, float]
    scales: tuple[Scale, ...]
    variant_of: str
    specimen: str

    def convert(self, amount: float, unit: str) -> float | None:
        """An amount in a UCUM unit, in the usual unit; None if this analyte is not measured so."""
        return next((usual for usual, _ in self.conversions(amount, unit)), None)

    def conversions(self, amount: float, unit: str | None) -> Iterator[tuple[float, Scale]]:
        """The amount in the usual unit: by the unit that is written, or else by each that it may be in."""
        for scale in self.scales:
            step = factor(unit, scale.unit) if unit else float(scale.unwritten)
            if step:
                yield plain(float(f"{amount * step * scale.factor + scale.offset:.5g}")), scale
                if unit:
                    return

    def fit(self, usual: float) -> Fit:
        if self.common[0] <= usual <= self.common[1]:
            return Fit.COMMON
        return Fit.PLAUSIBLE if self.plausible[0] <= usual <= self.plausible[1] else Fit.NONE


class Name(NamedTuple):
    analyte: Analyte
    spelling: str
    needs: Needs


class AnalyteValue(NamedTuple):
    """A number as an analyte's value. `usual` is None where it could be in several units, and `loinc`
    where it could be several analytes'."""

    analyte: Analyte
    amount: float
    fit: Fit
    loinc: str | None
    usual: float | None


class Catalogue:
    """A language's analytes, by name.

    >>> [creatinine] = catalogue("es").named("Cr")
    >>> creatinine.loinc, creatinine.convert(106, "umol/L"), creatinine.unit
    ('2160-0', 1.1991, 'mg/dL')
    """

    def __init__(self, folder: Path) -> None:
        wording = {row["analyte"]: row for row in _rows(folder / "analytes.tsv")}
        self.analytes = {
            row["analyte"]: _analyte(row, wording[row["analyte"]])
            for row in _rows(folder.parent / "analytes.tsv")
            if row["analyte"] in wording
        }
        names = defaultdict(list)
        self._variants = defaultdict(list)
        for analyte in self.analytes.values():
            self._variants[analyte.variant_of, analyte.specimen].append(analyte)
            names[phrase_key(analyte.name)].append(Name(analyte, analyte.name, Needs.VALUE))
            for needs in Needs:
                for spelling in filter(None, wording[analyte.id][needs].split("|")):
                    for key in _keys(spelling):
                        names[key].append(Name(analyte, spelling, needs))
        self.names: dict[str, list[Name]] = dict(names)

    def named(self, name: str) -> list[Analyte]:
        """The analytes that go by this name; where its case tells them apart ("Fe", "FE"), those spelt so."""
        return list(dict.fromkeys(found.analyte for found in as_spelt(self.names.get(phrase_key(name), []), name)))

    def with_variants(self, analytes: Sequence[Analyte]) -> list[Analyte]:
        """These, and those that differ from one only in their unit, as a count does from a percentage."""
        return [variant for analyte in analytes for variant in (analyte, *self.variants(analyte, ""))]

    def variants(self, analyte: Analyte, specimen: str) -> list[Analyte]:
        return self._variants.get((analyte.id, specimen), [])


@cache
def catalogue(lang: str) -> Catalogue:
    return Catalogue(lexicon_folder(lang))


def as_spelt(names: list[Name], text: str) -> list[Name]:
    return [name for name in names if name.spelling == text] or names


def best_reading(analytes: Sequence[Analyte], amounts: Sequence[float], unit: str | None) -> AnalyteValue | None:
    """The likeliest reading of a number that may be any of `amounts`; None if no reading is plausible."""
    options = [
        AnalyteValue(analyte, amount, analyte.fit(usual), scale.loinc, usual)
        for amount in amounts
        for analyte in analytes
        for usual, scale in analyte.conversions(amount, unit)
        if scale.unit != _POINT_LEFT_OUT or len(amounts) == 1
    ]
    if len(amounts) > 1 and amounts[0] % 100 == 0:  # nobody writes 24.5 as "24.500"
        options = [option for option in options if option.amount == amounts[0] and option.fit] or options
    best = max(options, key=lambda option: option.fit, default=None)
    if best is None or not best.fit:
        return None
    rivals = [option for option in options if (option.fit, option.amount) == (best.fit, best.amount)]
    if any(rival.analyte is not best.analyte for rival in rivals):
        return best._replace(loinc=None, usual=None)
    return best if all(rival.usual == best.usual for rival in rivals) else best._replace(usual=None)


def _keys(spelling: str) -> set[str]:
    """A name may lose its last full stop, and have a space for a hyphen."""
    key = phrase_key(spelling)
    return {key, key.removesuffix(" ."), re.sub(r"(?<=[a-z]) - ", " ", key)}


def _rows(path: Path) -> list[dict[str, str]]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _analyte(row: dict[str, str], wording: dict[str, str]) -> Analyte:
    scales = [
        Scale(row["unit"], 1.0, 0.0, row["loinc"], True),
        *(_scale(text, row, True) for text in row["other_units"].split("|") if text),
        *(_scale(text, row, False) for text in row["written_units"].split("|") if text),
    ]
    if assumed := wording["assumed_unit"]:
        scales = [scale._replace(unwritten=scale.unit == assumed) for scale in scales]
    return Analyte(
        row["analyte"],
        wording["name"],
        row["panel"],
        row["loinc"],
        row["unit"],
        _range(row["common"]),
        _range(row["plausible"]),
        tuple(scales),
        row["variant_of"],
        row["specimen"],
    )


def _scale(text: str, row: dict[str, str], unwritten: bool) -> Scale:
    """From "unit=factor+offset:code", where all but the unit may be left out."""
    parts = _SCALE.fullmatch(text)
    step = parts and (parts["factor"] or factor(parts["unit"], row["unit"]))
    if not parts or not step:
        raise ValueError(f"analytes.tsv: {row['analyte']} has no way from {text} to {row['unit']}")
    return Scale(parts["unit"], float(step), float(parts["offset"] or 0), parts["loinc"] or row["loinc"], unwritten)


def _range(text: str) -> tuple[float, float]:
    low, high = text.split("..")
    return float(low), float(high)
