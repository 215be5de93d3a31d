"""The listed short forms, and how the words around one choose its sense."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from medner.rules.abbreviation_table import read_abbreviation_table
from medner.rules.loading import lexicon_folder
from medner.rules.phrases import PhraseSet, expand, keys_of
from medner.rules.schema import Abbreviation, RuleBook
from medner.text.keys import TOKEN, fold
from medner.text.tokens import Gap, Tokens

NUMBER = "#"  # in a sense's `after` and `before`, any number
ANYWHERE = "any"  # as a section: the sense holds where nothing speaks for another
_STEM = 6  # letters by which a `near` word is known
_WINDOW = 20  # tokens either side
_NEIGHBOURS = 8  # tokens either side that `after` and `before` can see
_ANY_CASE = 3  # letters; a shorter form with a capital counts only as listed, or in capitals
# How much each kind of evidence weighs. A word in the sentence weighs more, the nearer it is.
_ADJACENT, _IN_SENTENCE, _SECTION, _BY_DEFAULT, _IN_ANOTHER_SENTENCE = 4.0, 2.0, 1.0, 0.5, 0.25


class ShortFormMatch(NamedTuple):
    """A listed short form. One that `may_be_a_word` is spelt as a word is, in a text whose case tells nothing.
    One that `may_be_a_slip` is a few small letters where capitals are listed, as many a typing error is."""

    first: int
    stop: int
    senses: list[Abbreviation]
    may_be_a_word: bool
    may_be_a_slip: bool


class ChosenSense(NamedTuple):
    """A sense that is not `firm` explains a mention, but is no ground for making one."""

    sense: Abbreviation
    firm: bool


class _Conditions(NamedTuple):
    after: PhraseSet
    before: PhraseSet
    near: frozenset[str]


class Surroundings:
    """The words around one short form."""

    def __init__(self, tokens: Tokens, first: int, stop: int, section: str | None) -> None:
        self._tokens, self._first, self._stop, self.section = tokens, first, stop, section

    def _outwards(self, step: int, reach: int) -> Iterator[tuple[int, int]]:
        """Each token on one side, with the widest gap on the way to it."""
        gaps, widest = self._tokens.gaps, 0
        start = self._stop if step > 0 else self._first - 1
        for i in range(start, min(len(gaps), start + reach) if step > 0 else max(-1, start - reach), step):
            widest = max(widest, gaps[i + (step < 0)])
            yield i, widest

    def _neighbours(self, step: int) -> list[str]:
        """The keys on one side, outwards, with each number as one `#`."""
        keys, shapes = self._tokens.keys, list[str]()
        for i, gap in self._outwards(step, _NEIGHBOURS):
            if gap >= Gap.SENTENCE:
                break
            if keys[i].isdigit() and shapes[-2:] in ([NUMBER, ","], [NUMBER, "."], [NUMBER, "'"]):
                shapes.pop()
            else:
                shapes.append(NUMBER if keys[i].isdigit() else keys[i])
        return shapes

    @cached_property
    def preceding(self) -> list[str]:
        return self._neighbours(-1)[::-1]

    @cached_property
    def following(self) -> list[str]:
        return self._neighbours(1)

    @cached_property
    def weights(self) -> dict[str, float]:
        """How much each stem around the short form weighs."""
        weights: dict[str, float] = {}
        for step in (-1, 1):
            for distance, (i, gap) in enumerate(self._outwards(step, _WINDOW), 2):
                weight = _IN_SENTENCE + 1 / distance if gap < Gap.SENTENCE else _IN_ANOTHER_SENTENCE
                stem = self._tokens.keys[i][:_STEM]
                weights[stem] = max(weight, weights.get(stem, 0))
        return weights


class SenseInventory:
    """A language's short forms, behind the user's own."""

    def __init__(self, book: RuleBook) -> None:
        self._lists: Mapping[str, list[str]] = book.lists
        self.own = frozenset(book.abbreviations)
        self._words = frozenset(keys_of(book.lists.get("abbreviation_also_a_word", ()), book.lists))
        self._in_any_case = frozenset(keys_of(book.lists.get("abbreviation_in_any_case", ()), book.lists))
        self._spellings: defaultdict[str, list[tuple[str, Abbreviation]]] = defaultdict(list)
        lengths = defaultdict(set)
        for sense in (*book.abbreviations, *shipped_senses(book.lang)):
            for spelling in expand(sense.phrases, book.lists) if sense in self.own else sense.phrases:
                if keys := [fold(token) for token in TOKEN.findall(spelling)]:
                    self._spellings["".join(keys)].append((spelling, sense))
                    lengths[keys[0]].add(len(keys))
        self._lengths = {key: sorted(found, reverse=True) for key, found in lengths.items()}
        self._senses_of = lru_cache(maxsize=1 << 12)(self._as_written)
        self._conditions = lru_cache(maxsize=None)(self._compile)

    def is_a_word(self, key: str) -> bool:
        return key in self._words

    def find(self, text: str, tokens: Tokens) -> Iterator[ShortFormMatch]:
        """The listed short forms that stand by themselves, the longest where two start together."""
        reached, lengths, keys = 0, self._lengths, tokens.keys
        for first in [i for i, key in enumerate(keys) if key in lengths]:
            for length in lengths[keys[first]] if first >= reached else ():
                stop = first + length
                is_listed = "".join(keys[first:stop]) in self._spellings and stop <= len(keys)
                if is_listed and (found := self._at(text, tokens, first, stop)):
                    reached = found.stop
                    yield found
                    break

    def _at(self, text: str, tokens: Tokens, first: int, stop: int) -> ShortFormMatch | None:
        key = "".join(tokens.keys[first:stop])
        if _is_glued(tokens, first) or _is_glued(tokens, stop) or _is_numbered(tokens, stop):
            return None
        senses, slip = self._senses_of(key, " ".join(text[slice(*tokens.offsets(first, stop))].split()))
        if not senses:
            return None
        return ShortFormMatch(first, stop, senses, key in self._words and is_shouted(tokens, first, stop), slip)

    def _as_written(self, key: str, written: str) -> tuple[list[Abbreviation], bool]:
        """The senses that a short form can have in this spelling, and whether it may be a slip."""
        listed = self._spellings[key]
        exact = [sense for spelling, sense in listed if spelling == written]
        loose = [sense for spelling, sense in listed if _is_spelt_so(spelling, written, key in self._words)]
        # Case tells "Ca" from "CA" where both are listed, but the user's sense holds in any case that it can.
        senses = [sense for sense in loose if sense in self.own] + (exact or loose)
        slip = not exact and len(key) <= _ANY_CASE and not written.isupper() and key not in self._in_any_case
        return list(dict.fromkeys(senses)), slip

    def choose(self, found: ShortFormMatch, around: Surroundings) -> ChosenSense | None:
        """The sense with the most evidence; None if no sense has any, or two have as much."""
        own = [sense for sense in found.senses if sense in self.own]
        least = _IN_SENTENCE if found.may_be_a_word else _IN_ANOTHER_SENTENCE
        for senses in (own, found.senses):
            weighed = sorted(((self._evidence(sense, around), n) for n, sense in enumerate(senses)), reverse=True)
            tied = len(weighed) > 1 and weighed[0][0] == weighed[1][0]
            if weighed and weighed[0][0] >= (_BY_DEFAULT if senses is own else least) and not tied:
                evidence, place = weighed[0]
                firm = senses is own or evidence >= (_IN_SENTENCE if found.may_be_a_slip else _BY_DEFAULT)
                return ChosenSense(senses[place], firm)
        return None

    def _evidence(self, sense: Abbreviation, around: Surroundings) -> float:
        if not (sense.after or sense.before or sense.near or sense.sections):
            return _BY_DEFAULT
        conditions = self._conditions(sense)
        after = conditions.after.ends_at(around.preceding, len(around.preceding))
        before = conditions.before.starts_at(around.following, 0)
        near = [around.weights[stem] for stem in conditions.near.intersection(around.weights)] if sense.near else []
        usual = _BY_DEFAULT if ANYWHERE in sense.sections else 0
        here = _SECTION if around.section in sense.sections else usual
        return _ADJACENT * (after + before) + max(near, default=0) + here

    def _compile(self, sense: Abbreviation) -> _Conditions:
        words = (key.split()[0] for key in keys_of(sense.near, self._lists))
        near = frozenset(word[:_STEM] for word in words if len(word) > 1)
        return _Conditions(self._shapes(sense.after), self._shapes(sense.before), near)

    def _shapes(self, phrases: list[str]) -> PhraseSet:
        return PhraseSet([re.sub(r"\d+", NUMBER, phrase) for phrase in expand(phrases, self._lists)], {})


@cache
def shipped_senses(lang: str) -> Sequence[Abbreviation]:
    tables = sorted(lexicon_folder(lang).glob("abbreviations*.tsv"))
    return [sense for table in tables for sense in read_abbreviation_table(table)]


def is_shouted(tokens: Tokens, first: int, stop: int) -> bool:
    """Whether the words around some tokens are in capitals too, and so the capitals mean nothing."""
    around = tokens.words[max(0, first - 4) : first] + tokens.words[stop : stop + 4]
    words = [word for word in around if word.isalpha()]
    return any(len(word) > 4 and word.isupper() for word in words) and 2 * sum(map(str.isupper, words)) > len(words)


def _is_glued(tokens: Tokens, i: int) -> bool:
    """Whether a letter or figure runs on across the start of token `i`, as in "T3N0" or "5FU"."""
    return 0 < i < len(tokens) and not tokens.gaps[i] and tokens.keys[i - 1].isalnum() and tokens.keys[i].isalnum()


def _is_numbered(tokens: Tokens, stop: int) -> bool:
    """Whether a short form is the first part of a name such as "HMB-45"."""
    after = tokens.keys[stop : stop + 2]
    glued = after[:1] == ["-"] and len(after) > 1 and not any(tokens.gaps[stop : stop + 2])
    return glued and after[1].isdigit() and len(after[1]) > 1


def _is_spelt_so(spelling: str, written: str, is_a_word: bool) -> bool:
    if spelling.count(" ") != written.count(" "):
        return False
    case_matters = not spelling.islower() and (is_a_word or sum(map(str.isalnum, spelling)) < _ANY_CASE)
    return not case_matters or written.isupper() or written == spelling
