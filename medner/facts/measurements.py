"""Measurements: a row a result, with what was measured."""

from collections import defaultdict
from collections.abc import Iterator

from medner.document import Entity
from medner.facts.index import NoteIndex, value_of
from medner.facts.table import MentionRow, Table, mention
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook
from medner.values.results.measured import Interpreter, measured


class MeasurementRow(MentionRow):
    test: str
    result: str
    comparator: str | None
    amount: float | None
    amount_max: float | None
    amounts: list[float] | None
    unit: str | None
    analyte: str | None
    loinc: str | None
    date: str | None
    usual_amount: float | None
    usual_unit: str | None
    is_earlier: bool
    earlier_amounts: list[float] | None


class Measurements:
    """A test's earlier values stand in the row of its present one, and have rows only where it has no other.

    A disorder is no test, so its size or grade has no row; but "fiebre de 39" is a temperature.
    Neither is a visit or a tube.
    """

    def __init__(self, book: RuleBook) -> None:
        self._interpreter = Interpreter(book)
        self._no_tests = PhraseSet.listed("not_a_test", book.lists)

    def __call__(self, note: NoteIndex) -> Iterator[MeasurementRow]:
        pairs = [pair for pair in measured(note.doc) if self._is_a_result(note, *pair)]
        pairs.sort(key=lambda pair: (pair.result.start, -pair.result.end))
        earlier, present = defaultdict(list), set()
        for test, result in pairs:
            if (amount := value_of(result, "amount")) is None:
                continue
            if _is_earlier(result):
                earlier[test].append(amount)
            elif not _is_wished(result):
                present.add(test)
        for test, result in pairs:
            if test not in present:
                yield self._row(note, test, result, None)
            elif not _is_earlier(result):
                yield self._row(note, test, result, None if _is_wished(result) else earlier.get(test))

    def _is_a_result(self, note: NoteIndex, test: Entity, result: Entity) -> bool:
        is_no_test = test.label == "DISO" or self._no_tests.starts_at(note.keys(test), 0)
        return not is_no_test or self._interpreter.reading(test, result) is not None

    def _row(self, note: NoteIndex, test: Entity, result: Entity, earlier: list[float] | None) -> MeasurementRow:
        reading = self._interpreter.reading(test, result)
        sure = reading if reading and reading.loinc else None
        about = mention(test)
        if _is_wished(result):
            about["affirmed"], about["assertion"] = False, "Hypothetical"
        return {
            **about,
            "test": test.text,
            "result": result.text,
            "comparator": value_of(result, "comparator"),
            "amount": value_of(result, "amount"),
            "amount_max": value_of(result, "amount_max"),
            "amounts": value_of(result, "amounts"),
            "unit": value_of(result, "unit"),
            "analyte": sure.analyte.id if sure else None,
            "loinc": sure.loinc if sure else None,
            "date": None if _is_earlier(result) else note.date_of(test),
            "usual_amount": sure.usual if sure else None,
            "usual_unit": sure.analyte.unit if sure and sure.usual is not None else None,
            "is_earlier": _is_earlier(result),
            "earlier_amounts": earlier,
        }


def _is_earlier(result: Entity) -> bool:
    return result.attributes.get("Status") == "History_of" and value_of(result, "amount") is not None


def _is_wished(result: Entity) -> bool:
    return result.attributes.get("Assertion") == "Hypothetical"


TABLE = Table("measurements", MeasurementRow, Measurements)
