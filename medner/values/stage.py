"""Give times and amounts their values."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

from medner.document import Document, Entity, Reason, Value
from medner.draft import Draft
from medner.rules.parts import Parts
from medner.rules.patterns import Match, PatternEngine
from medner.rules.schema import RuleBook
from medner.text.dates import EITHER, shown_order
from medner.values.amounts import amount_value
from medner.values.tense import Tense
from medner.values.timex import time_value

_SOME_DAY = "XXXX-XX-XX"
_BLANK_LINE = re.compile(r"\n\s*\n")
# The kinds of value that a label can have, the likeliest first.
_KINDS = {
    "Date": ("DATE", "TIME", "DURATION"),
    "Time": ("TIME", "DATE", "SET"),
    "Duration": ("DURATION", "DATE", "TIME"),
    "Age": ("DURATION",),
    "Frequency": ("SET", "DURATION"),
    "Dose": ("AMOUNT",),
    "Result_or_Value": ("AMOUNT",),
}


class Values:
    """Set `value`: TIMEX3 for times, a number and UCUM unit for doses and results.

    The rule that reads an entity must account for every number in it. If none does, or the
    reading is ambiguous, the value stays None.

    >>> from medner import load
    >>> load(model="none")("Hace dos días.", date="2024-03-15").labelled("Date")[0].value
    {'timex': '2024-03-13', 'type': 'DATE'}
    """

    def __init__(self, book: RuleBook, engine: PatternEngine) -> None:
        self._engine, self._decimal = engine, book.parts["decimal_mark"]
        self._tense = Tense(book)
        self._order = book.parts["date_order"]
        self._divisors = {word.replace(" ", ""): unit for word, unit in engine.tables.get("divisor", {}).items()}
        self._kinds = {rule.label: (rule.type,) for rule in book.patterns if rule.type != "none"} | _KINDS
        self._rules = {
            label: [frozenset(rule for rule in book.patterns if rule.type == kind) for kind in kinds]
            for label, kinds in self._kinds.items()
        }

    def __call__(self, draft: Draft) -> None:
        matches = {
            entity: match
            for entity in draft.doc.entities
            if entity.label in self._rules and (match := next(self._readings(draft, entity), None))
        }
        parts = {entity: self._engine.parts(match) for entity, match in matches.items()}
        order = _order_shown(parts.values()) if self._order == EITHER else self._order
        for entity, match in matches.items():
            entity.value = self._value(draft, match, parts[entity], order)
            if entity.value:
                entity.why["value"] = Reason("pattern", match.rule.id)
        _date_clock_times(draft.doc)

    def _readings(self, draft: Draft, entity: Entity) -> Iterator[Match]:
        tokens = draft.tokens
        first, stop = tokens.covering(entity.start, entity.end)
        numbers = [i for i in range(first, stop) if self._engine.is_number(tokens.keys[i])]

        def fit(match: Match) -> tuple[int, bool, int]:
            shared = min(stop, match.stop) - max(first, match.first)
            return shared, match.rule.label == entity.label, match.stop - match.first

        for rules in self._rules[entity.label]:
            # Words just outside count, since a model may leave out "hace" or a unit.
            matches = self._engine.around(tokens, first, stop, rules)
            whole = [
                match
                for match in matches
                if 2 * fit(match)[0] >= min(stop - first, 3) and all(match.first <= i < match.stop for i in numbers)
            ]
            if whole:
                yield max(whole, key=fit)

    def _value(self, draft: Draft, match: Match, parts: Parts, order: str) -> Value | None:
        if match.rule.type == "AMOUNT":
            return amount_value(parts, self._divisors, self._decimal)
        if "month" in parts or "first" in parts:
            parts = parts | {"tense": self._tense.before(draft.tokens, match.first)}
        return time_value(match.rule.type, parts, draft.doc.date, self._decimal, order)


def _order_shown(read: Iterable[Parts]) -> str:
    """A note that has "03/25/2024" writes its other dates month first too, unless it shows both orders."""
    dates = (parts for parts in read if "first" in parts and "year" in parts)
    shown = {order for parts in dates if (order := shown_order(int(parts["first"]), int(parts["second"])))}
    return shown.pop() if len(shown) == 1 else EITHER


def _date_clock_times(doc: Document) -> None:
    """A clock time is on the day that its sentence names, or else on the note's.

    After a sentence of the same paragraph that named another day, it could be either, and stays without one.
    """
    clocks = [e for e in doc.entities if e.value and re.match(rf"{_SOME_DAY}T\d", e.value.get("timex", ""))]
    dates = doc.labelled("Date") if clocks else []
    starts, days = [date.start for date in dates], defaultdict(set)
    for date in dates:
        days[doc.sentence_of(date)].add(_timex(date))
    for clock in clocks:
        named = days.get(doc.sentence_of(clock))
        if not named:
            named, earlier = {str(doc.date)}, bisect_left(starts, clock.start) - 1
            if earlier >= 0 and not _BLANK_LINE.search(doc.text, starts[earlier], clock.start):
                named |= {_timex(dates[earlier])} - {"PRESENT_REF"}
        day, *others = named
        if clock.value and not others and re.fullmatch(r"\d{4}-\d\d-\d\d", day):
            clock.value["timex"] = clock.value["timex"].replace(_SOME_DAY, day)


def _timex(date: Entity) -> str:
    return str((date.value or {}).get("timex", ""))
