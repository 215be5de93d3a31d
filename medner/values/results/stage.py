"""Put the results that were read into the document, and give them their values."""

from collections import defaultdict
from dataclasses import replace

from medner.document import Entity, Reason, Relation, Value
from medner.draft import RESULTS, Draft
from medner.labels import DETAILS, HAS, SCHEME, SYMPTOM
from medner.mentions import MentionEditor
from medner.rules.schema import RuleBook
from medner.text.keys import phrase_key
from medner.text.phrase_table import PhraseTable
from medner.text.tokens import Gap
from medner.values.results.analytes import Needs, catalogue
from medner.values.results.measured import RESULT, Interpreter, measured
from medner.values.results.quantities import Quantities, Quantity
from medner.values.results.reader import Reader, Result, Role
from medner.values.results.vocabulary import ResultVocabulary

_TEST_LABELS = ("PROC", "PHYS", "Observation")
_ATTRIBUTES = {Role.EARLIER: ("Status", "History_of"), Role.WISHED: ("Assertion", "Hypothetical")}
_LONGEST_SHORT_FORM = 5  # letters, in lower case


class Results:
    """Find the listed tests that have a value, and relate each value to its one test.

    A test with a value is no drug and no disease. An earlier value has the `Status` `History_of`, and a goal or
    condition is `Hypothetical`.

    >>> import medner
    >>> doc = medner.load(model="none")("Hb 12,3 Hto 37 con 12.000 leucocitos.")
    >>> [(row["analyte"], row["amount"]) for row in doc.records["measurements"]]
    [('hemoglobin', 12.3), ('hematocrit', 37), ('leukocytes', 12000)]
    """

    def __init__(self, book: RuleBook, words: ResultVocabulary) -> None:
        self._catalogue, self._words = catalogue(book.lang), words
        self._names = PhraseTable(self._catalogue.names)

    def __call__(self, draft: Draft) -> None:
        doc, tokens = draft.doc, draft.tokens
        dates = dict(tokens.covering(date.start, date.end) for date in doc.labelled("Date") if _in_words(date))
        results = Reader(self._catalogue, self._names, self._words, tokens, dates).results()
        read: list[Relation] = []
        with MentionEditor(draft) as editor:
            for result in results:
                if not self._is_a_medicine(draft, editor, result):
                    read += self._enter(draft, editor, result)
            if read:
                tests, values = {link.head for link in read}, {link.tail for link in read}
                doc.relations = [link for link in doc.relations if not _is_outdated(link, tests, values)] + read
        if read:
            doc.settle()

    def _is_a_medicine(self, draft: Draft, editor: MentionEditor, result: Result) -> bool:
        """Such as "hierro 80" in a list of medicines, or before a schedule."""
        tokens, quantity = draft.tokens, result.values[0].quantity
        start, end = tokens.offsets(result.named.first, result.named.stop)
        if "/" in (quantity.unit or "") or all(entity.label != "CHEM" for entity in editor.overlapping(start, end)):
            return False
        if result.reading.analyte.id not in self._words.supplements:
            return False
        section = draft.doc.section_at(start)
        dosed = self._words.dosing.before(tokens.keys, result.named.first)
        dosed_after = self._words.dosing.after(tokens.keys, quantity.stop)
        scheduled = Quantities(self._words, tokens).date_stop(quantity.stop) > quantity.stop
        return bool(dosed or dosed_after or scheduled or (section and section.label == "medication"))

    def _enter(self, draft: Draft, editor: MentionEditor, result: Result) -> list[Relation]:
        tokens, why = draft.tokens, Reason(RESULTS, result.reading.analyte.id)
        spans = [tokens.offsets(value.quantity.first, value.quantity.stop) for value in result.values]
        test = self._test(draft, editor, result, why)
        if test is None:
            return []
        why = replace(why, cue=(test.start, test.end))
        for span in [*spans, *(tokens.offsets(*reference) for reference in result.references)]:
            for entity in editor.overlapping(*span):
                if entity is not test and _is_displaced(entity, span, test, kept=span in spans):
                    editor.remove(entity)
        links = []
        for value, span in zip(result.values, spans, strict=True):
            if entity_of_value := editor.claim(RESULT, span, why, replaces=DETAILS):
                _mark(entity_of_value, value.role, why)
                draft.results[entity_of_value] = (test.start, test.end)
                links.append(Relation(HAS[RESULT], test, entity_of_value))
        return links

    def _test(self, draft: Draft, editor: MentionEditor, result: Result, why: Reason) -> Entity | None:
        """The test's mention. One that the model found stays as it is, with its "niveles de" or "sérica"."""
        tokens, keys, named = draft.tokens, draft.tokens.keys, result.named
        span = tokens.offsets(named.first, named.stop)
        opener = self._words.openers.before(keys, named.first)
        starts = {span[0], tokens.starts[opener[0]] if opener else span[0]}
        ends = {span[1], tokens.ends[self._words.closers.skip(keys, named.stop) - 1]}
        near = editor.overlapping(*span)
        alike = [entity for entity in near if entity.start in starts and entity.end in ends]
        test = next((e for e in alike if editor.is_the_users(e)), None)
        test = test or next((e for e in alike if e.label in _TEST_LABELS), None)
        for entity in near:
            inside = span[0] <= entity.start and entity.end <= span[1] and entity.label != "ANAT"
            rival = entity.label in (*_TEST_LABELS, "CHEM", *DETAILS) and entity.end <= max(ends)
            if entity is not test and (entity in alike or inside or (rival and entity.start >= span[0])):
                if test is None and entity.label in SCHEME - DETAILS - {SYMPTOM}:
                    test = editor.claim("PROC", span, why, replaces=(entity.label,))
                if entity is not test:
                    editor.remove(entity)
        test = test or editor.claim("PROC", span, why)
        if test and not editor.is_the_users(test):
            test.expansion = _expansion(result)
            draft.ambiguous.discard(test)
            if result.reading.loinc is None and test.expansion:
                test.expansion = None
                draft.ambiguous.add(test)
        return test


def _in_words(date: Entity) -> bool:
    return date.text[0].isalpha() or sum(map(str.isalpha, date.text)) > 3


def _is_outdated(link: Relation, tests: set[Entity], values: set[Entity]) -> bool:
    """A test that was read keeps no dose, and no value that was read but those read for it."""
    return link.head in tests and (link.tail in values or link.tail.label in ("Dose", "Form", "Route"))


def _is_displaced(entity: Entity, span: tuple[int, int], test: Entity, kept: bool) -> bool:
    """Whether a mention on a value or a reference range goes. A longer finding that holds the value stays."""
    if entity.label in DETAILS:
        return not kept
    return entity.start >= test.start if test.start < span[0] else entity.start >= span[0]


def _mark(value: Entity, role: Role, why: Reason) -> None:
    value.why["entity"] = why
    for other, (name, mark) in _ATTRIBUTES.items():
        value.attributes.pop(name, None)
        value.why.pop(name, None)
        if other is role:
            value.attributes[name], value.why[name] = mark, why


def _expansion(result: Result) -> str | None:
    """The analyte's name, for a short form or where the words around it chose the specimen."""
    verdict, analyte = result.verdict, result.reading.analyte
    if verdict.elsewhere:
        return f"{verdict.name.analyte.name} ({verdict.elsewhere})"
    spelling = verdict.name.spelling
    short = verdict.needs is not Needs.VALUE or len(spelling) <= _LONGEST_SHORT_FORM or not spelling.islower()
    moved = analyte.specimen != verdict.name.analyte.specimen
    name = analyte.name if moved else verdict.name.analyte.name
    return name if (short or moved) and phrase_key(name) != phrase_key(spelling) else None


class SoleOwners:
    """Leave each number that the model related to tests with one of them: the nearest, and rather one before it.

    Only a limit can be several tests': "AST or ALT > 100". A record's number has no owner,
    and a listed test owns no bare number that the reader passed over.

    >>> from medner import annotate
    >>> [(row["test"], row["result"]) for row in annotate("Sodio 140, potasio 4,1.").records["measurements"]]
    [('Sodio', '140'), ('potasio', '4,1')]
    """

    def __init__(self, book: RuleBook, words: ResultVocabulary) -> None:
        self._words, self._interpreter = words, Interpreter(book)

    def __call__(self, draft: Draft) -> None:
        owners = defaultdict(list)
        for test, result in measured(draft.doc):
            if any(map(str.isdigit, result.text)):
                owners[result].append(test)
        read = {test for result, tests in owners.items() for test in tests if _was_read(draft, test, result)}
        dropped = set()
        for result, tests in owners.items():
            kept = self._kept(draft, result, tests, read)
            dropped |= {(test, result) for test in tests if test not in kept}
        if dropped:
            draft.doc.relations = [link for link in draft.doc.relations if (link.head, link.tail) not in dropped]

    def _kept(self, draft: Draft, result: Entity, tests: list[Entity], read: set[Entity]) -> list[Entity]:
        own = [test for test in tests if _was_read(draft, test, result)]
        if self._words.comparators.after(draft.tokens.keys, draft.tokens.covering(result.start, result.end)[0]):
            return own + [test for test in tests if test not in read and self._can_own(draft, test, result)]
        able = [] if own else [test for test in tests if test not in read and self._can_own(draft, test, result)]
        return own or sorted(able, key=lambda test: _distance(test, result))[:1]

    def _can_own(self, draft: Draft, test: Entity, result: Entity) -> bool:
        tokens = draft.tokens
        first, stop = tokens.covering(result.start, result.end)
        lead = first - (tokens.keys[first - 1] in ":.#")
        if self._words.identifiers.before(tokens.keys, lead) or self._words.references.before(tokens.keys, lead):
            return False
        name = tokens.covering(test.start, test.end)
        is_a_grade = len(test.text) == 1  # "M1", "T3"
        if is_a_grade or self._words.identifiers.before(tokens.keys, name[1]):
            return False
        quantity = _quantity_in(Quantities(self._words, tokens), first, stop)
        if quantity is None or test.label == "DISO" or not self._interpreter.analytes(test):
            return True
        more_than_a_number = quantity.unit or quantity.second or quantity.comparator
        return bool(more_than_a_number) and not self._words.names_something_else(tokens.keys, *name)


def _was_read(draft: Draft, test: Entity, result: Entity) -> bool:
    return draft.results.get(result) == (test.start, test.end)


def _distance(test: Entity, result: Entity) -> tuple[int, int]:
    """In characters, where a name after the value counts as further off. Of nested names, the longer is nearer."""
    apart = result.start - test.end if test.start < result.start else 4 * (test.start - result.end) + 8
    return apart, test.start


def _quantity_in(text: Quantities, first: int, stop: int) -> Quantity | None:
    """The quantity that holds all the digits of some tokens."""
    digits = [i for i in range(first, stop) if text.is_digits(i)]
    pairs = text.key(stop) != "/"
    found = (text.at(i, pairs) for i in range(first, digits[0] + 1)) if digits else ()
    quantity = next(filter(None, found), None)
    if quantity and quantity.stop <= digits[-1] and (rest := text.at(digits[-1])) and not quantity.highest:
        return quantity._replace(stop=rest.stop, highest=rest.amounts, unit=rest.unit)
    return quantity if quantity and quantity.stop > digits[-1] else None


class ResultValues:
    """Set the `value` of a listed test's result. Knowing the test settles whether "1.025" is a thousand or one.

    >>> from medner import load
    >>> [result.value for result in load(model="none")("Leucocitos 12.500.").labelled("Result_or_Value")]
    [{'amount': 12500, 'unit': None}]
    """

    def __init__(self, book: RuleBook, words: ResultVocabulary) -> None:
        self._words, self._interpreter = words, Interpreter(book)

    def __call__(self, draft: Draft) -> None:
        tokens = draft.tokens
        text = Quantities(self._words, tokens)
        for test, result in measured(draft.doc):
            first, stop = tokens.covering(result.start, result.end)
            if not (quantity := _quantity_in(text, first, stop)):
                continue
            quantity = quantity._replace(unit=quantity.unit or self._unit_by_name(text, draft, test, first))
            reading = self._interpreter.reading_of(test, quantity)
            if reading or result in draft.results:
                result.value = _value(quantity, reading.amount if reading else quantity.amounts[0])
                result.why["value"] = Reason(RESULTS, reading.analyte.id if reading else None)

    def _unit_by_name(self, text: Quantities, draft: Draft, test: Entity, value: int) -> str | None:
        """As in "Glucosa (mg/dL) 110" and "12.000 leucocitos/mm3"."""
        i = draft.tokens.covering(test.start, test.end)[1]
        unit = text.unit(i + (text.key(i) in ("(", "["))) if text.gap(i) < Gap.SENTENCE else None
        return unit[1] if unit and (unit[0] <= value or (value < i and unit[1].startswith("/"))) else None


def _value(quantity: Quantity, amount: float) -> Value:
    value: Value = {"amount": amount}
    highest = min(quantity.highest or (), key=lambda other: abs(other - amount), default=None)
    if quantity.second is not None:
        value["amounts"] = [amount, quantity.second]
    elif highest is not None and highest < amount and quantity.unit == "mm[Hg]":
        value["amounts"] = [amount, highest]
    elif highest is not None:
        value["amount_max"] = highest
    if quantity.comparator:
        value["comparator"] = quantity.comparator
    return value | {"unit": quantity.unit}
