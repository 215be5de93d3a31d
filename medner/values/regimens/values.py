"""Give a drug's doses and frequencies the values that only the drug can decide."""

import re
from collections import defaultdict
from collections.abc import Sequence

from medner.coding.medicines.lists import Medicine
from medner.coding.medicines.meanings import Meanings
from medner.document import Entity, Reason
from medner.draft import Draft
from medner.rules.schema import RuleBook
from medner.values.numbers import plain
from medner.values.regimens.phrases import value_of
from medner.values.regimens.strengths import (
    MILLIGRAMS,
    MOST_PIECES,
    PACK,
    PIECE,
    PIECES,
    is_marketed,
    likeliest,
    unit_of,
)
from medner.values.regimens.words import DIGITS, RegimenVocabulary, Word, symbols_of

_WHY = Reason("pattern", "regimen")
_USUAL_COUNTS = (0.5, 1, 2)
_THREE_AFTER_A_MARK = re.compile(r"([1-9]\d{0,2})[.,](\d{3})")
_READ = ("Dose", "Frequency", "Duration")


class RegimenValues:
    """A bare number is a count, or a strength in the unit that the drug is sold in. One that may be either has none.

    >>> from medner import annotate
    >>> [dose.value for dose in annotate("Eutirox 75, uno al día.").labelled("Dose")]
    [{'amount': 75, 'unit': 'ug'}, {'amount': 1, 'unit': '{dose}'}]
    """

    def __init__(self, book: RuleBook) -> None:
        self._vocabulary, self._meanings = RegimenVocabulary(book), Meanings(book)

    def __call__(self, draft: Draft) -> None:
        details = defaultdict(list)
        for relation in draft.doc.relations:
            if relation.head.label == "CHEM" and relation.tail.label in _READ:
                details[relation.head].append(relation.tail)
        for drug, its_details in details.items():
            medicine = self._meanings.of(drug)
            medicine = self._meanings.with_strengths(medicine) if medicine else Medicine(drug.text, "")
            self._read(draft, drug, sorted(its_details, key=lambda detail: detail.start), medicine)

    def _read(self, draft: Draft, drug: Entity, details: list[Entity], medicine: Medicine) -> None:
        bare = []
        for detail in details:
            first, stop = draft.tokens.covering(detail.start, detail.end)
            words = self._vocabulary.words(draft.doc.text, draft.tokens, first, stop)
            if detail.label == "Dose":
                words = _with_a_likely_number(words, medicine)
            value = value_of(detail.label, words, self._vocabulary.decimal)
            is_bounded = bool({"comparator", "mod"} & set(detail.value or ()))
            if value and (not is_bounded or self._ends_a_change(draft, drug, first, stop)):
                detail.value, detail.why["value"] = value, detail.why.get("value", _WHY)
                if detail.label == "Dose" and value["unit"] is None and "amounts" not in value:
                    bare.append((detail, value, words[0].symbol == DIGITS))
        for dose, value, in_digits in bare:
            is_small = value["amount"] <= MOST_PIECES and (value["amount"] * 4) % 1 == 0
            if in_digits:
                value["unit"] = (_unit_of_a_small_number if is_small else _unit_of_an_amount)(dose, details, medicine)
            elif is_small or _counts_tablets(dose, details):
                value["unit"] = PIECE

    def _ends_a_change(self, draft: Draft, drug: Entity, first: int, stop: int) -> bool:
        """In "desde 50 mg hasta 100 mg", the second amount is no ceiling."""
        _, start = draft.tokens.covering(drug.start, drug.end)
        words = self._vocabulary.words(draft.doc.text, draft.tokens, start, stop, after_a_drug=True)
        return any(word.stop == first and word.symbol == ">" for word in words)


def _with_a_likely_number(words: list[Word], medicine: Medicine) -> list[Word]:
    """Whatever its mark, "1.125 mg" of acenocoumarol is a little over one, and "1,000 mg" of metformin a thousand."""
    marked = symbols_of(words) == "nu" and _THREE_AFTER_A_MARK.fullmatch(words[0].meaning)
    if not marked:
        return words
    readings = (float(marked[1] + marked[2]), float(f"{marked[1]}.{marked[2]}"))
    likely = likeliest(readings, words[1].meaning, medicine)
    return [words[0]._replace(meaning=plain(likely)), words[1]] if likely else words


def _counts_tablets(dose: Entity, details: Sequence[Entity]) -> bool:
    """A number in words straight after a strength by weight: "5 mg, six each morning"."""
    return details[1:2] == [dose] and _amount(dose) < PACK and not _units(details[:1]).isdisjoint(MILLIGRAMS)


def _units(details: Sequence[Entity]) -> set[str]:
    units = ((detail.value or {}).get("unit") for detail in details)
    return {unit for unit in units if unit and unit not in PIECES}


def _unit_of_an_amount(dose: Entity, details: Sequence[Entity], medicine: Medicine) -> str | None:
    """That of the drug's other doses, or else the one that it is sold in."""
    units = _units(details)
    return units.pop() if len(units) == 1 else unit_of(_amount(dose), medicine)


def _unit_of_a_small_number(dose: Entity, details: Sequence[Entity], medicine: Medicine) -> str | None:
    """A count, if the drug has a strength already or is not sold in so small a one."""
    amount = _amount(dose)
    doses = [detail for detail in details if detail.label == "Dose"]
    frequencies = [detail for detail in details if detail.label == "Frequency"]
    units = _units(doses)
    if dose is not doses[0] or units:
        is_another_intake = any(doses[0].start < frequency.start < dose.start for frequency in frequencies)
        if not is_another_intake or any((other.value or {}).get("unit") in PIECES for other in doses):
            return PIECE
        if not units <= MILLIGRAMS.keys():  # "10 UI en el desayuno y 4 en la cena"
            return units.pop() if len(units) == 1 else None
        return PIECE if _amount(doses[0]) > 2 * MOST_PIECES else None
    is_counted = _is_counted(doses, frequencies)
    if is_counted or (is_marketed(amount, medicine) and not (frequencies and amount in _USUAL_COUNTS)):
        return unit_of(amount, medicine)
    return PIECE if medicine.marketed and not unit_of(amount, medicine) else None


def _is_counted(doses: Sequence[Entity], frequencies: Sequence[Entity]) -> bool:
    """Whether a schedule or a count follows the first dose, which makes that a strength: "Amaryl 2 (1-0-0)"."""
    has_count = len(doses) > 1 and not any(frequency.start < doses[1].start for frequency in frequencies)
    return has_count or any("schedule" in (frequency.value or {}) for frequency in frequencies)


def _amount(dose: Entity) -> float:
    return float((dose.value or {}).get("amount", 0))
