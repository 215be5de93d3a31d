"""Read the number that starts at a token, with its comparator, range and unit."""

import re
from typing import NamedTuple

from medner.text.tokens import Gap, Tokens
from medner.values.numbers import plain, possible_numbers
from medner.values.results.vocabulary import ResultVocabulary

_LONGEST_NUMBER = 9  # tokens
_HUNDREDS = re.compile(r"\d00")  # after a space, as in "16 500"
_POWER = re.compile(r"(?:[x*·] )?10(?: (?:\^|\*|e|\* \*|exp))? ?(3|6|9|12)(?= |$)")


class Quantity(NamedTuple):
    """`amounts` are what the number can mean, the likeliest first: "1.025" is a count or a density."""

    first: int
    stop: int
    amounts: list[float]
    unit: str | None = None
    comparator: str | None = None
    highest: list[float] | None = None  # of a range
    second: float | None = None  # of a pair such as "120/80"


class Quantities:
    """The quantities of one text."""

    def __init__(self, words: ResultVocabulary, tokens: Tokens) -> None:
        self._words, self._tokens, self._keys = words, tokens, tokens.keys

    def key(self, i: int) -> str:
        return self._keys[i] if 0 <= i < len(self._keys) else ""

    def gap(self, i: int) -> int:
        return self._tokens.gaps[i] if i < len(self._keys) else Gap.PARAGRAPH

    def is_digits(self, i: int) -> bool:
        return 0 <= i < len(self._keys) and self._tokens.words[i].isdecimal()

    def at(self, first: int, pairs: bool = True) -> Quantity | None:
        """None where no number starts, or it is a date, a time, a schedule or a count of something else."""
        words, keys = self._words, self._keys
        if self.key(first).isalpha() and keys[first] not in words.number_openers:
            return None
        i, comparator = words.comparators.after(keys, first) or (first, None)
        spanning = words.between.skip(keys, i) > i
        number = self.number(words.between.skip(keys, i))
        if not number or self.date_stop(i) > i:
            return None
        i, amounts = number
        quantity = Quantity(first, i, amounts, comparator=comparator)
        if pairs and (over := words.over.skip(keys, i)) > i and (second := self.number(over)):
            quantity = quantity._replace(stop=second[0], second=second[1][0])
        elif highest := self._range_end(i, amounts[0], spanning):
            quantity = quantity._replace(stop=highest[0], highest=highest[1])
        return self._with_unit(quantity)

    def number(self, first: int) -> tuple[int, list[float]] | None:
        """Where the number that starts here stops, and what it can mean."""
        minus = self.key(first) == "-" and self.gap(first) > Gap.NONE and self.gap(first + 1) == Gap.NONE
        i = start = first + minus
        if self.key(i) == "." and self.gap(i) > Gap.NONE and self.gap(i + 1) == Gap.NONE:
            i += 1
        if not self.is_digits(i):
            return None
        i += 1
        while i - start < _LONGEST_NUMBER and (step := self._more_digits(i)):
            i += step
        text = "".join(self._keys[start:i]).replace("º", "'")
        amounts = possible_numbers(text, self._words.decimal_mark)
        if minus:  # or a dash before the value
            amounts = [-amount for amount in amounts] + amounts
        return (i, amounts) if amounts else None

    def _more_digits(self, i: int) -> int:
        mark = self.key(i)
        is_round = mark == "000" or (_HUNDREDS.fullmatch(mark) and len(self.key(i - 1)) <= 2 and self.gap(i - 1))
        if is_round and self.gap(i) == Gap.SPACE:
            return 1
        glued = self.gap(i) == self.gap(i + 1) == Gap.NONE
        return 2 if self.is_digits(i + 1) and (mark == "'" or (glued and mark in (".", ",", "º", "·"))) else 0

    def date_stop(self, i: int) -> int:
        """Where the date, clock time or schedule that starts here stops; `i`, if none does."""
        if not (self.is_digits(i) and self.is_digits(i + 2) and self.gap(i + 1) == self.gap(i + 2) == Gap.NONE):
            return i
        mark = self.key(i + 1)
        if mark == ":":
            return i + 3
        short = len(self.key(i + 2)) <= 2 and len(self.key(i)) in (1, 2, 4)
        if mark in "/-." and short and self.key(i + 3) == mark and self.is_digits(i + 4) and not self.gap(i + 4):
            return i + 5
        return i + 3 if mark == "/" and len(self.key(i + 2)) == 4 and len(self.key(i)) <= 2 else i

    def _range_end(self, i: int, lowest: float, spanning: bool) -> tuple[int, list[float]] | None:
        if spanning and self.key(i) != "-":
            after_unit = (self.unit(i) or (i,))[0]
            return self.number(self._words.conjunctions.skip(self._keys, after_unit))
        if self.key(i) != "-" or self.gap(i) != self.gap(i + 1) or self.gap(i) > Gap.SPACE:
            return None
        end = self.number(i + 1)
        return end if end and (self.gap(i) == Gap.NONE or end[1][0] > lowest) else None

    def _with_unit(self, quantity: Quantity) -> Quantity | None:
        i, keys = quantity.stop, self._keys
        if self.gap(i) >= Gap.SENTENCE:
            return quantity
        if (scaled := self._words.factors.after(keys, i)) and not self.unit(i):
            i, size = scaled
            highest = quantity.highest and [plain(amount * size) for amount in quantity.highest]
            quantity = quantity._replace(stop=i, amounts=[plain(a * size) for a in quantity.amounts], highest=highest)
        past_flag = i + (self.key(i) == "*")
        unit = self.unit(i) or self.unit(past_flag + (self.key(past_flag) == "|"))
        if unit and not self._is_the_next_name(i, unit):
            return quantity._replace(stop=unit[0], unit=unit[1])
        return None if self._words.not_units.after(keys, i) else quantity

    def _is_the_next_name(self, i: int, unit: tuple[int, str]) -> bool:
        """Such as "Mg" in "Ca 9,2 Mg 2", and any word before a colon."""
        stop, code = unit
        if "/" in code or not self.key(i).isalpha():
            return False
        before_a_value = self.is_digits(stop) and self.gap(stop) < Gap.WRAP and self.date_stop(stop) == stop
        return self.key(stop) == ":" or (before_a_value and self._words.units_or_names.skip(self._keys, i) == stop)

    def unit(self, first: int) -> tuple[int, str] | None:
        """Where the unit that starts here stops, and its UCUM code."""
        words, keys = self._words, self._keys
        i, unit = self._power(first) or words.units.after(keys, first) or (first, "")
        while (after_mark := words.per.skip(keys, i)) > i and self.gap(after_mark) < Gap.SENTENCE:
            size = self.key(after_mark) if self.is_digits(after_mark) else ""
            divisor = words.divisors.after(keys, after_mark)
            if not divisor and size and len(size) < 5 and (divisor := words.divisors.after(keys, after_mark + 1)):
                divisor = divisor[0], f"({size}.{divisor[1]})"
            if not divisor:
                break
            i, unit = divisor[0], f"{unit}/{divisor[1]}"
        if unit.startswith("10*") and "/" not in unit:
            unit += "/uL" if unit in ("10*3", "10*6") else "/L"
        return (i, unit) if unit else None

    def _power(self, first: int) -> tuple[int, str] | None:
        """Such as "x10^9", or "x109" where the raised figure was lost."""
        if not (self.key(first) in ("x", "*", "·") or self.key(first).startswith("10")):
            return None
        power = _POWER.match(" ".join(self._keys[first : first + 6]))
        stop = first + len(power[0].split()) if power else first
        if not power or (power[0].isdigit() and self.key(stop) != "/"):
            return None
        return stop, f"10*{power[1]}"
