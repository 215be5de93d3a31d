"""What a test and a result that are related say together."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from medner.document import Document, Entity
from medner.labels import HAS
from medner.rules.schema import RuleBook
from medner.text.keys import phrase_key
from medner.values.results.analytes import Analyte, AnalyteValue, catalogue
from medner.values.results.judging import Judge
from medner.values.results.quantities import Quantity
from medner.values.results.vocabulary import listed, worded

RESULT = "Result_or_Value"


class Measured(NamedTuple):
    test: Entity
    result: Entity


def measured(doc: Document) -> Iterator[Measured]:
    return (Measured(link.head, link.tail) for link in doc.relations if link.label == HAS[RESULT])


class Interpreter:
    """Works from the entities alone, so that a correction to them changes what follows."""

    def __init__(self, book: RuleBook) -> None:
        self._catalogue = catalogue(book.lang)
        self._judge = Judge(self._catalogue)
        self._analytes = lru_cache(maxsize=1 << 12)(self._named)
        self._findings = worded(book, "result_finding")
        self._openers, self._closers = listed(book, "result_name_opener"), listed(book, "result_name_closer")

    def analytes(self, test: Entity) -> list[Analyte]:
        """Those that the test can be, leaving aside words such as "niveles de" and "sérica"."""
        return self._analytes(test.expansion or test.surface, test.label == "DISO")

    def _named(self, name: str, is_a_finding: bool) -> list[Analyte]:
        if is_a_finding:
            return self._behind(phrase_key(name).split())
        if found := self._catalogue.named(name):
            return found
        keys = phrase_key(name).split()
        keys = keys[self._openers.skip(keys, 0) :]
        closer = self._closers.before(keys, len(keys))
        shorter = (keys, keys[: closer[0]] if closer else keys)
        return next(filter(None, (self._catalogue.named(" ".join(words)) for words in shorter)), [])

    def _behind(self, finding: list[str]) -> list[Analyte]:
        found = self._findings.after(finding, 0)
        analyte = self._catalogue.analytes.get(found[1]) if found and found[0] == len(finding) else None
        return [analyte] if analyte else []

    def reading_of(self, test: Entity, quantity: Quantity) -> AnalyteValue | None:
        analytes = self.analytes(test)
        return self._judge.reading(analytes, quantity) if analytes else None

    def reading(self, test: Entity, result: Entity) -> AnalyteValue | None:
        """None, unless the test is listed and the result is a number that it can have."""
        value = result.value or {}
        if value.get("amount") is None:
            return None
        return self.reading_of(test, Quantity(0, 0, [value["amount"]], value.get("unit")))
