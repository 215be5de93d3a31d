"""Read what a note says of tobacco and alcohol, from the lists in a language's habits.toml."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from medner.document import Reason
from medner.draft import Draft
from medner.mentions import MentionEditor
from medner.rules.phrases import PhraseSet, keys_of
from medner.rules.schema import RuleBook
from medner.text.keys import fold
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Gap, Tokens

HABITS = ("tobacco", "alcohol")
CURRENT, FORMER, NEVER = "current", "former", "never"
NAMED = "named"  # the substance's bare name, which is a habit only where its surroundings say so
CARRIERS = ("DISO", "Observation", "CHEM", "Food", "PHYS")  # the labels that a habit's mention can have
_UNITS = {
    "tobacco": {"pack_years": "pack-years", "cigarettes_a_day": "cigarettes/d", "packs_a_day": "packs/d"},
    "alcohol": {"drinks_a_day": "drinks/d", "drinks_a_week": "drinks/wk", "grams_a_day": "g/d"},
}
_REACH = 12  # tokens after the habit in which an amount or an end is still about it


class HabitPhrase(NamedTuple):
    first: int
    stop: int
    habit: str
    state: str
    limit: int  # the token at which what follows is no longer about it


class Consumption(NamedTuple):
    first: int
    stop: int
    amount: float
    unit: str


class HabitReader:
    def __init__(self, book: RuleBook) -> None:
        meanings: dict[str, list[tuple[str, str]]] = {key: [] for key in self._keys("not_a_habit", book)}
        for habit, state in product(HABITS, (CURRENT, FORMER, NEVER, NAMED)):
            for key in dict.fromkeys(self._keys(f"{habit}_{state}", book)):
                meanings.setdefault(key, []).append((habit, state))
        self._phrases = PhraseMatcher(meanings)
        self._units = {
            habit: PhraseMatcher({key: unit for name, unit in units.items() for key in self._keys(name, book)})
            for habit, units in _UNITS.items()
        }
        self._index_names = PhraseSet.listed("pack_year_index", book.lists)
        self._numbers = {
            fold(word): number for words, number in book.words.get("number", {}).items() for word in words.split("|")
        }

    @staticmethod
    def _keys(name: str, book: RuleBook) -> Iterator[str]:
        return keys_of(book.lists.get(name, ()), book.lists)

    def find(self, tokens: Tokens) -> Iterator[HabitPhrase]:
        """The longest phrases, in reading order."""
        found = sorted(self._phrases.find(tokens.keys), key=lambda match: (match[0], -match[1]))
        longest, reached = [], 0
        for first, stop, meanings in found:
            if first >= reached and not tokens.crosses_sentences(first, stop):
                longest.append((first, stop, meanings))
                reached = stop
        following = [first for first, _, _ in longest[1:]] + [len(tokens)]
        for (first, stop, meanings), limit in zip(longest, following, strict=False):
            limit = min(limit, stop + _REACH)
            limit = next((place for place in range(stop, limit) if tokens.gaps[place] >= Gap.SHORT_LINE), limit)
            yield from (HabitPhrase(first, stop, habit, state, limit) for habit, state in meanings)

    def quantity(self, tokens: Tokens, phrase: HabitPhrase) -> Consumption | None:
        """The first exact amount after the phrase: "20 cig/día", or "IPA 40" for pack-years."""
        keys, after = tokens.keys, phrase.stop
        units = sorted(self._units[phrase.habit].find(keys[after : phrase.limit]), key=lambda m: (m[0], -m[1]))
        for first, stop, unit in units:
            if number := self._number_before(keys, after + first, after):
                return Consumption(number[0], after + stop, number[1], unit)
        for place in range(after, phrase.limit) if phrase.habit == "tobacco" else ():
            if keys[place].isdecimal() and self._index_names.ends_at(keys, place):
                return Consumption(place, place + 1, int(keys[place]), _UNITS["tobacco"]["pack_years"])
        return None

    def _number_before(self, keys: list[str], stop: int, floor: int) -> tuple[int, float] | None:
        """Where the number starts, and its value. A range has none."""
        if stop <= floor:
            return None
        last = keys[stop - 1]
        if not last.isdecimal():
            return (stop - 1, self._numbers[last]) if last in self._numbers else None
        if stop - 3 < floor or not keys[stop - 3].isdecimal():
            return stop - 1, int(last)
        whole, sign = keys[stop - 3], keys[stop - 2]
        if sign == "/" and int(last):
            return stop - 3, int(whole) / int(last)
        return (stop - 3, float(f"{whole}.{last}")) if sign in ",." and len(last) == 1 else None


class HabitMentions:
    """Give each statement of a habit a mention, so that the context rules can say whose it is and if it is denied.

    >>> from medner import annotate
    >>> [(row["habit"], row["state"]) for row in annotate("Exfumador. No bebe alcohol.").records["habits"]]
    [('tobacco', 'former'), ('alcohol', 'never')]
    """

    def __init__(self, book: RuleBook) -> None:
        self._reader = HabitReader(book)

    def __call__(self, draft: Draft) -> None:
        with MentionEditor(draft) as mentions:
            for phrase in self._reader.find(draft.tokens):
                span = draft.tokens.offsets(phrase.first, phrase.stop)
                near = [entity for entity in mentions.overlapping(*span) if entity.label in CARRIERS]
                if phrase.state in (FORMER, NEVER):  # "fumador" in "ex fumador" is no disorder
                    inside = {entity.label for entity in near if span[0] <= entity.start and entity.end <= span[1]}
                    if inside or not near:
                        mentions.claim("Observation", span, Reason("habits"), inside)
                elif not near:
                    mentions.claim("Observation", span, Reason("habits"))
