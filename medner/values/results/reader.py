"""Pair each listed test with its values, from left to right, so that no value has two owners."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from medner.text.phrase_table import PhraseTable
from medner.text.tokens import Gap, Tokens
from medner.values.results.analytes import AnalyteValue, Catalogue, Fit, Name, Needs
from medner.values.results.judging import Judge, Verdict
from medner.values.results.quantities import Quantities, Quantity
from medner.values.results.specimens import Specimens
from medner.values.results.vocabulary import ResultVocabulary

_MOST_LINKS = 12  # phrases between a name and its value
_MOST_IN_A_ROW = 8  # values of one test, or tests that share a row of values
_LONGEST_ASIDE = 9  # tokens in brackets after a name
_CUE_REACH = 7  # tokens
_COMPANY_REACH = 14  # tokens
_YEAR = re.compile(r"(19|20)\d\d")
_COUNTED_PANEL = "blood count"  # whose values may stand bare before their names


class Role(Enum):
    RESULT = auto()
    EARLIER = auto()
    WISHED = auto()  # a goal or a condition


class WrittenValue(NamedTuple):
    quantity: Quantity
    role: Role


class TestName(NamedTuple):
    """The tokens of a test's name, and whose name it can be."""

    first: int
    stop: int
    names: list[Name]


@dataclass
class Result:
    """A test's name with its values. `reference` is the tokens of a reference range after them."""

    named: TestName
    verdict: Verdict
    values: list[WrittenValue]
    stop: int
    references: list[tuple[int, int]] = field(default_factory=list)

    @property
    def reading(self) -> AnalyteValue:
        return self.verdict.reading


class Reader:
    """Reads one text. `dates` gives, for the first token of each date in words, where it stops."""

    def __init__(
        self,
        catalogue: Catalogue,
        names: PhraseTable[list[Name]],
        words: ResultVocabulary,
        tokens: Tokens,
        dates: Mapping[int, int],
    ) -> None:
        self._names, self._words, self._tokens, self._keys, self._dates = names, words, tokens, tokens.keys, dates
        self._text = Quantities(words, tokens)
        self._judge = Judge(catalogue)
        self._specimens = Specimens(words, tokens)
        self._taken = 0  # the tokens before this belong to results already read

    def results(self) -> list[Result]:
        found: list[Result] = []
        openers = self._names.openers
        for i in [i for i, key in enumerate(self._keys) if key in openers]:
            for named in self._names_at(i) if i >= self._taken else ():
                if read := self._read(named):
                    found += read
                    self._taken = read[-1].stop
                    self._specimens.note(read[-1].named.first, read[-1].verdict)
                    break
        return _in_company(found)

    def _names_at(self, first: int) -> Iterator[TestName]:
        text = self._text
        for stop, names in self._names.all_after(self._keys, first):
            cuts_a_number = text.is_digits(stop - 1) and (text.number(stop - 1) or (stop,))[0] > stop
            if not cuts_a_number and max(self._tokens.gaps[first + 1 : stop], default=0) < Gap.LINE:
                yield TestName(first, stop, names)

    def _read(self, named: TestName) -> list[Result]:
        if self._is_a_grade(named) or self._is_part_of_something_else(named):
            return []
        if shared := self._sharing_a_row(named):
            return shared
        before, after = self._with_value_before(named), self._with_value_after(named)
        result = before if before and (not after or self._is_the_next_tests(after)) else after
        return [result] if result else []

    def _is_a_grade(self, named: TestName) -> bool:
        """A letter with one figure joined to it is a level or a stage: "L1", "G4", "M1"."""
        text, stop = self._text, named.stop
        is_a_letter = stop - named.first == 1 and len(text.key(named.first)) == 1
        has_one_figure = len(text.key(stop)) == 1 and (text.number(stop) or (0,))[0] == stop + 1
        return is_a_letter and text.gap(stop) == Gap.NONE and has_one_figure

    def _is_part_of_something_else(self, named: TestName) -> bool:
        """Such as the weight in "weight loss of", the divisor of a ratio, or the unit in "500 mg"."""
        first, text = named.first, self._text
        if first == self._taken or text.gap(first) >= Gap.SENTENCE:
            return False
        if text.key(first - 1) == "/" and first - 1 > self._taken and text.gap(first) == Gap.NONE:
            return True
        if text.is_digits(first - 1) and (text.unit(first) or (0,))[0] >= named.stop:
            return True
        return self._words.names_something_else(self._keys, first, named.stop)

    def _verdict(self, named: TestName, quantity: Quantity, specimen: tuple[str, str] | None = None) -> Verdict | None:
        spelling = "".join(self._tokens.words[named.first : named.stop])
        return self._judge(named.names, spelling, quantity, specimen or self._specimens.at(named.first))

    def _with_value_after(self, named: TestName) -> Result | None:
        i, unit, specimen = self._past_links(named)
        quantity = self._quantity(i, unit)
        if not quantity or not (verdict := self._verdict(named, quantity, specimen)):
            return None
        result = Result(named, verdict, [WrittenValue(quantity, self._role(named, quantity))], quantity.stop)
        while len(result.values) < _MOST_IN_A_ROW and self._read_on(result):
            pass
        return result

    def _quantity(self, i: int, unit: str | None = None) -> Quantity | None:
        quantity = self._text.at(i)
        return quantity._replace(unit=quantity.unit or unit) if quantity else None

    def _past_links(self, named: TestName) -> tuple[int, str | None, tuple[str, str] | None]:
        """Where the value should start, with any unit and specimen that are named on the way to it."""
        text, keys = self._text, self._keys
        i, unit, specimen = named.stop, None, None
        if text.key(i) == "." and len(keys[i - 1]) <= 4 and text.is_digits(i + 1) and text.gap(i + 1) < Gap.LINE:
            return i + 1, None, None  # the stop of a short form
        for _ in range(_MOST_LINKS):
            if text.gap(i) >= Gap.SHORT_LINE and not self._goes_on_at(named, i):
                return len(keys), None, None
            if found := self._words.specimens.after(keys, i):
                specimen, step = (found[1], " ".join(self._tokens.words[i : found[0]])), found[0]
            elif (written := self._unit_before_value(i)) is not None:
                step, unit = written
            else:
                step = self._past_link(i)
            if step == i:
                break
            i = step
        return i, unit, specimen

    def _goes_on_at(self, named: TestName, i: int) -> bool:
        """Whether a value on the next line is this name's, as in a table with one cell a line."""
        text = self._text
        if text.gap(i) == Gap.SENTENCE:
            return self._keys[i - 1] == "." == self._keys[i - 2]
        quantity = text.at(i)
        heads_a_line = text.gap(named.first) >= Gap.SHORT_LINE or self._keys[i - 1] == ":"
        return bool(quantity and heads_a_line and (quantity.unit or text.gap(quantity.stop) >= Gap.WRAP))

    def _unit_before_value(self, i: int) -> tuple[int, str] | None:
        """As in "Glucose (mg/dL) 110"."""
        bracket = self._text.key(i) in ("(", "[")
        unit = self._text.unit(i + bracket)
        if unit and bracket and self._text.key(unit[0]) in (")", "]"):
            return unit[0] + 1, unit[1]
        return unit if unit and not bracket and ("/" in unit[1] or unit[1] == "%") else None

    def _past_link(self, i: int) -> int:
        text, words = self._text, self._words
        if text.key(i) == "-" == text.key(i + 2) and not (text.gap(i) or text.gap(i + 1) or text.is_digits(i + 3)):
            return i  # "glucose-6-phosphate"
        step = max(words.links.skip(self._keys, i), self._dates.get(i, i), text.date_stop(i))
        if _YEAR.fullmatch(text.key(i)) and text.key(i + 1) in (":", ")"):
            return i + 1
        if text.key(i) == "(" and not text.at(i + 1) and ")" in (aside := self._keys[i : i + _LONGEST_ASIDE]):
            closed = i + aside.index(")") + 1
            return closed if self._text.at(words.links.skip(self._keys, closed)) else step
        while text.key(step) == "." == text.key(step + 1) or (step > i and text.key(step) == "." == text.key(i)):
            step += 1  # a row of dots
        starts_the_value = words.comparators.skip(self._keys, i) > step or self._is_sign(i)
        return i if starts_the_value else step

    def _is_sign(self, i: int) -> bool:
        return self._text.key(i) in ("-", ".") and self._text.number(i) is not None

    def _role(self, named: TestName, quantity: Quantity) -> Role:
        words, lead = self._words, self._lead(named.first)
        within = range(named.stop, quantity.first)
        if self._has(words.goals, lead) or self._has(words.goals, within):
            return Role.WISHED
        if quantity.comparator and self._has(words.conditions, self._sentence_before(named.first)):
            return Role.WISHED
        just_before = words.earlier.before(self._keys, named.first) and named.first > self._taken
        return Role.EARLIER if just_before or self._has(words.earlier, within) else Role.RESULT

    def _lead(self, first: int) -> range:
        """The few tokens before a name that are in its sentence and belong to no other result."""
        return range(max(self._sentence_before(first).start, first - _CUE_REACH, self._taken), first)

    def _sentence_before(self, first: int) -> range:
        return range(max(self._tokens.sentence_at(first)[0], first - 4 * _CUE_REACH), first)

    def _has(self, phrases: PhraseTable[bool], places: range) -> bool:
        if phrases.openers.keys().isdisjoint(self._keys[places.start : places.stop]):
            return False
        return any(phrases.after(self._keys, i) for i in places)

    def _read_on(self, result: Result) -> bool:
        """Take what follows a value and is still about its test. False when nothing more is."""
        text, words, keys = self._text, self._words, self._keys
        i = result.stop
        for _ in range(_MOST_LINKS):
            # The "a" of "a1c" starts a name, and leads to no value.
            if text.gap(i) >= Gap.SHORT_LINE or (self._names.skip(keys, i) > i + 2 and not text.gap(i + 1)):
                return False
            if (step := words.arrows.skip(keys, i)) > i or (step := words.towards.skip(keys, i)) > i:
                return self._take_change(result, i, step)
            for cues, role in ((words.earlier, Role.EARLIER), (words.goals, Role.WISHED), (words.later, Role.RESULT)):
                if cues.after(keys, i) and self._take(result, i, role):
                    return True
            if self._take_reference(result, i):
                return True
            if (step := words.remarks.skip(keys, i)) == i:
                return False
            i = step
        return False

    def _take(self, result: Result, i: int, role: Role) -> bool:
        """The value that a word such as "previous" leads to."""
        i = self._words.later.skip(self._keys, i)
        quantity = self._quantity(self._past_links(TestName(i, i, []))[0])
        if not quantity or not self._suits(result, quantity):
            return False
        result.values.append(WrittenValue(quantity, Role.WISHED if result.values[0].role is Role.WISHED else role))
        result.stop = quantity.stop
        return True

    def _suits(self, result: Result, quantity: Quantity) -> bool:
        """Whether a further value is this test's too, and not that of a name just after it."""
        verdict = self._verdict(result.named, quantity._replace(unit=quantity.unit or result.values[0].quantity.unit))
        if not verdict or verdict.reading.analyte is not result.reading.analyte or not verdict.reading.fit:
            return False
        following = next(self._names_at(self._words.joiners.skip(self._keys, quantity.stop)), None)
        return not following or self._text.at(self._past_links(following)[0]) is not None

    def _take_change(self, result: Result, mark: int, i: int) -> bool:
        """ "From 300 to 120" is a change; "of 120 to 140" is a range, unless a word says that it changed."""
        quantity, last = self._quantity(i), result.values[-1]
        if not quantity or not self._suits(result, quantity):
            return False
        around = range(self._lead(result.named.first).start, last.quantity.first)
        changed = self._words.arrows.after(self._keys, mark) or self._has(self._words.changes, around)
        if changed or quantity.second or quantity.amounts[0] < last.quantity.amounts[0]:
            earlier = Role.WISHED if last.role is Role.WISHED else Role.EARLIER
            result.values[-1:] = [WrittenValue(last.quantity, earlier), WrittenValue(quantity, last.role)]
        else:
            whole = last.quantity._replace(stop=quantity.stop, highest=quantity.amounts, unit=quantity.unit)
            result.values[-1] = WrittenValue(whole, last.role)
        result.stop = quantity.stop
        return True

    def _take_reference(self, result: Result, i: int) -> bool:
        """A range or limit after the value: bare in a table, or after a word such as "normal"."""
        start = step = self._words.references.skip(self._keys, i)
        for _ in range(_CUE_REACH if start > i else 0):
            step = max(self._words.links.skip(self._keys, step), self._words.references.skip(self._keys, step))
        quantity = self._text.at(step)
        if not quantity or not (quantity.highest or quantity.comparator or step > start):
            return False
        if next(self._names_at(self._words.joiners.skip(self._keys, quantity.stop)), None) and start == i:
            return False
        result.references.append((quantity.first, quantity.stop))
        result.stop = quantity.stop
        return True

    def _with_value_before(self, named: TestName) -> Result | None:
        """As in "12.000 leucocitos" and "un 35% de fracción de eyección"."""
        text = self._text
        joiner = self._words.joiners.before(self._keys, named.first)
        stop = joiner[0] if joiner else named.first
        starts = range(max(self._taken, stop - _LONGEST_ASIDE, self._sentence_before(named.first).start), stop)
        if not any(map(str.isdigit, self._keys[starts.start : stop])):
            return None
        found = (text.at(i) for i in starts if text.gap(i) or text.key(i - 1) in "(:")
        quantity = next((quantity for quantity in found if quantity and quantity.stop == stop), None)
        if not quantity or text.gap(named.first) >= Gap.SHORT_LINE or text.key(quantity.first - 1) in ("/", "-"):
            return None
        end, unit = (named.stop, quantity.unit)
        if not unit and (written := text.unit(named.stop)) and written[1].startswith("/"):
            end, unit = written
        verdict = self._verdict(named, quantity._replace(unit=unit))
        if not verdict or verdict.reading.fit < (Fit.PLAUSIBLE if unit else Fit.COMMON):
            return None
        amount, counted = verdict.reading.amount, verdict.reading.analyte.panel == _COUNTED_PANEL
        is_led = self._words.articles.before(self._keys, quantity.first)
        if not unit and not ((joiner or counted or is_led) and (amount >= 10 or amount != int(amount))):
            return None
        return Result(named, verdict, [WrittenValue(quantity, self._role(named, quantity))], end)

    def _is_the_next_tests(self, result: Result) -> bool:
        """Whether a row of values and names ends in a name, so that each value goes with the name after it."""
        for _ in range(_MOST_IN_A_ROW):
            if result.values[0].quantity.first > result.named.stop + 1:
                break
            stop = result.values[0].quantity.stop
            following = next(self._names_at(self._words.joiners.skip(self._keys, stop)), None)
            if not following or self._text.gap(following.first) >= Gap.SHORT_LINE:
                break
            if not (next_result := self._with_value_after(following)):
                return True
            result = next_result
        return False

    def _sharing_a_row(self, first: TestName) -> list[Result]:
        """As in "GOT/GPT 45/60" and "urea y creatinina de 80 y 2,1"."""
        row = [first]
        while len(row) < _MOST_IN_A_ROW and (step := self._past_separator(row[-1].stop)):
            if not (named := next(self._names_at(step), None)):
                break
            row.append(named)
        if len(row) == 1:
            return []
        results: list[Result] = []
        i: int | None = self._past_links(row[-1])[0]
        for named in row:
            quantity = None if i is None else self._text.at(i, pairs=False)
            if not quantity or not (verdict := self._verdict(named, quantity)):
                return []
            results.append(Result(named, verdict, [WrittenValue(quantity, self._role(first, quantity))], quantity.stop))
            i = self._past_separator(quantity.stop)
        return results

    def _past_separator(self, i: int) -> int | None:
        step = i + 1 if self._text.key(i) in ("/", ",") else self._words.conjunctions.skip(self._keys, i)
        return step if step > i else None


def _in_company(results: list[Result]) -> list[Result]:
    """Leave out the doubtful names that have no sure result of their panel close by."""
    sure: dict[str, list[int]] = {}
    for result in results:
        if result.verdict.needs is not Needs.COMPANY:
            sure.setdefault(result.reading.analyte.panel, []).append(result.named.first)

    def accompanied(result: Result) -> bool:
        places, first = sure.get(result.reading.analyte.panel, []), result.named.first
        place = bisect_right(places, first)
        return any(abs(other - first) <= 2 * _COMPANY_REACH for other in places[max(place - 1, 0) : place + 1])

    return [result for result in results if result.verdict.needs is not Needs.COMPANY or accompanied(result)]
