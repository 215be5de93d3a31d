"""Thresholds, such as "creatinina > 1,3 mg/dl"."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from rapidfuzz import process

from medner.errors import MednerError
from medner.patients.criteria.conditions import (
    Alternative,
    Condition,
    EvidenceSource,
    all_of,
    among,
    any_of,
    where,
    worded,
)
from medner.patients.criteria.wording import Phrasing, any_phrase
from medner.rules.loading import load_rules, load_segmenter
from medner.rules.phrases import expand
from medner.values.results.analytes import Analyte, best_reading, catalogue
from medner.values.results.quantities import Quantities, Quantity
from medner.values.results.vocabulary import ResultVocabulary

_SIGNS = {">=": ">=", "=>": ">=", "≥": ">=", "<=": "<=", "=<": "<=", "≤": "<=", ">": ">", "<": "<", "=": "="}
_PRESSURE, _SYSTOLIC, _DIASTOLIC = "blood_pressure", "systolic_pressure", "diastolic_pressure"
# Analytes that a more general name takes in. They have its unit.
_KINDS = {"glucose": ("glucose_fasting", "glucose_capillary"), "oxygen_saturation": ("oxygen_saturation_arterial",)}
_NUMBER = r"-?[.,]?\d"  # its start
_SECOND = "(amounts::DOUBLE[])[2]"


class Threshold(NamedTuple):
    test: str
    sign: str
    value: str
    highest: str = ""  # of "between", whose `value` is the lowest


class Thresholds:
    def __init__(self, lang: str, phrasing: Phrasing) -> None:
        self._lang, self._phrasing = lang, phrasing
        spoken = phrasing.lists.comparators.items()
        self._signs = _SIGNS | {f" {words} ": _SIGNS[sign] for sign, phrases in spoken for words in expand(phrases, {})}
        signs = "|".join(map(re.escape, sorted(self._signs, key=len, reverse=True)))
        self._shape = re.compile(rf"(.+?)({signs})\s*({_NUMBER}.*)", re.IGNORECASE)
        between, both = (any_phrase(words) for words in (phrasing.lists.between, phrasing.lists.both))
        self._range = re.compile(rf"(.+?) (?:{between}) ({_NUMBER}.*?)(?: (?:{both}) |-)(\d.*)", re.IGNORECASE)

    def split(self, term: str) -> Threshold | None:
        if parts := self._range.fullmatch(term):
            unit = parts[3].lstrip("0123456789.,") if parts[2][-1].isdigit() else ""
            return Threshold(self._name(parts[1]), ">=", parts[2] + unit, parts[3])
        if parts := self._shape.fullmatch(term):
            return Threshold(self._name(parts[1]), self._signs[parts[2].lower()], parts[3])
        for sign, endings in self._phrasing.lists.comparators_after.items():
            if parts := re.fullmatch(rf"(.+?) ({_NUMBER}.*?) ?(?:{any_phrase(endings)})", term, re.IGNORECASE):
                return Threshold(self._name(parts[1]), sign, parts[2])
        return None

    def _name(self, words: str) -> str:
        return self._phrasing.before(words.strip(), self._phrasing.lists.links) or words.strip()

    def analytes(self, name: str) -> list[Analyte]:
        """By name or by LOINC code."""
        known, code = catalogue(self._lang), name.upper().removeprefix("LOINC:")
        return known.named(name) or [a for a in known.analytes.values() if code in [s.loinc for s in a.scales]]

    def read(self, threshold: Threshold) -> Alternative:
        low = self._pack_years(threshold) or self._one_limit(threshold)
        if not threshold.highest:
            return low
        high = self.read(Threshold(threshold.test, "<=", threshold.highest))
        [(source, above)], [(_, below)] = low.conditions, high.conditions
        return low._replace(meaning=f"{low.meaning}, and {high.meaning}", conditions=[(source, all_of(above, below))])

    def _pack_years(self, threshold: Threshold) -> Alternative | None:
        phrasing, words = self._phrasing, self._phrasing.lists
        is_smoking = (phrasing.meaning(threshold.test, words.habits) or "").startswith("tobacco")
        number = phrasing.before(threshold.value, words.pack_years)
        if not ((is_smoking and number) or phrasing.is_among(threshold.test, words.pack_years)):
            return None
        limit = self._quantity(threshold._replace(value=number or threshold.value)).amounts[0]
        condition = where(f"affirmed AND unit = 'pack-years' AND amount {threshold.sign} ?", limit)
        meaning = f"tobacco, current or former, with {threshold.sign} {limit:g} pack-years"
        return Alternative(meaning, [(EvidenceSource.HABIT_AMOUNTS, condition)])

    def _one_limit(self, threshold: Threshold) -> Alternative:
        quantity, known = self._quantity(threshold), catalogue(self._lang)
        name = self._phrasing.meaning(threshold.test, self._phrasing.lists.same_test) or threshold.test
        analytes = known.with_variants(self.analytes(name))
        if not analytes:
            return self._unlisted(threshold, quantity)
        analyte, limit = _limit(analytes, quantity, threshold)
        meaning = f"{analyte.name} {threshold.sign} {limit:g} {analyte.unit}".strip() + f" (LOINC {analyte.loinc})"
        if analyte.id not in (_PRESSURE, _SYSTOLIC, _DIASTOLIC):
            about = among("analyte", [analyte.id, *_KINDS.get(analyte.id, ())])
            passing = all_of(about, _passing(analyte, threshold.sign, limit, quantity))
            return Alternative(meaning, [(EvidenceSource.RESULTS, passing)], about=about)
        limits = {_DIASTOLIC if analyte.id == _DIASTOLIC else _SYSTOLIC: limit}
        if quantity.second:
            limits[_DIASTOLIC] = quantity.second * limit / quantity.amounts[0]
        meaning = " or ".join(f"{known.analytes[n].name} {threshold.sign} {v:g} mm[Hg]" for n, v in limits.items())
        passing = any_of(*(_pressure(name, threshold.sign, value) for name, value in limits.items()))
        return Alternative(meaning, [(EvidenceSource.RESULTS, passing)], about=among("analyte", [_PRESSURE, *limits]))

    def _unlisted(self, threshold: Threshold, quantity: Quantity) -> Alternative:
        """A test that no list has is found by its name, and compared as it is written."""
        named = worded("test", threshold.test, self._phrasing.lists.endings)
        unit = [where("unit = ?", quantity.unit)] if quantity.unit else []
        passing = all_of(named, *unit, _compared("amount", "amount_max", threshold.sign, quantity.amounts[0]))
        meaning = f"a test written so, with a value {threshold.sign} {quantity.amounts[0]:g} {quantity.unit or ''}"
        return Alternative(meaning.strip(), [(EvidenceSource.RESULTS, passing)], threshold.test, named)

    @cached_property
    def _vocabulary(self) -> ResultVocabulary:
        return ResultVocabulary(load_rules(self._lang))

    def _quantity(self, threshold: Threshold) -> Quantity:
        tokens = load_segmenter(self._lang)(threshold.value)
        quantity = Quantities(self._vocabulary, tokens).at(0)
        if quantity is None or quantity.stop < len(tokens) or quantity.highest:
            raise MednerError(
                f"cannot read {threshold.value!r} as a number and its unit. Give each limit a criterion of its own"
            )
        return quantity

    def suggestions(self, name: str) -> list[str]:
        names = catalogue(self._lang).names
        return [names[key][0].spelling for key, _, _ in process.extract(name.lower(), list(names), limit=3)]


def _limit(analytes: Sequence[Analyte], quantity: Quantity, threshold: Threshold) -> tuple[Analyte, float]:
    """The analyte that the number suits, and the number in its usual unit."""
    reading = best_reading(analytes, quantity.amounts, quantity.unit)
    for analyte in [reading.analyte] if reading else analytes:
        amount = reading.amount if reading else quantity.amounts[0]
        if reading and reading.usual is not None:
            return analyte, reading.usual
        if (usual := analyte.convert(amount, quantity.unit or analyte.unit)) is not None:
            return analyte, usual
        if not quantity.unit:
            return analyte, amount
    units = ", ".join(dict.fromkeys(scale.unit for analyte in analytes for scale in analyte.scales))
    raise MednerError(f"{threshold.test} is not measured in {quantity.unit}; its units are {units}")


def _passing(analyte: Analyte, sign: str, limit: float, quantity: Quantity) -> Condition:
    """A result that could be in several units is compared as written if the limit has no unit either.

    Otherwise it must pass in each of them.
    """
    converted = _compared("usual_amount", "usual_amount * amount_max / nullif(amount, 0)", sign, limit)
    limits = [(limit - scale.offset) / scale.factor for scale in analyte.scales if scale.unwritten]
    if not quantity.unit and limit in quantity.amounts:
        limits = [limit]
    unsure = [_compared("amount", "amount_max", sign, each) for each in limits]
    return any_of(converted, all_of(where("usual_amount IS NULL"), *unsure) if unsure else any_of())


def _pressure(name: str, sign: str, limit: float) -> Condition:
    """From a result of its own, or from a pair such as "150/90"."""
    of_pair = "usual_amount" if name == _SYSTOLIC else f"{_SECOND} * usual_amount / nullif(amount, 0)"
    return any_of(
        all_of(where("analyte = ?", name), _compared("usual_amount", "NULL", sign, limit)),
        all_of(where("analyte = ?", _PRESSURE), _compared(of_pair, "NULL", sign, limit)),
    )


def _compared(amount: str, highest: str, sign: str, limit: float) -> Condition:
    """All of a range must pass, and a result such as "< 5" passes only a limit that it settles."""
    exact = where(f"comparator IS NULL AND {amount} {sign} ? AND coalesce({highest}, {amount}) {sign} ?", limit, limit)
    if sign == "=":
        return exact
    side = sign[0]
    bounded = f"comparator = '{side}' AND {amount} {side}= ? OR comparator = '{side}=' AND {amount} {sign} ?"
    return any_of(exact, where(bounded, limit, limit))
