"""Find many phrases at once among a text's tokens."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, TypeVar

import ahocorasick

Value = TypeVar("Value")

# The automaton scans a node's children one by one, so each token is spelt with three symbols
# of small alphabets instead of one of a huge alphabet. Only a token's first symbol is above 127.
_UNKNOWN = "\x7f" * 3


def _spelling(number: int) -> str:
    return chr(128 + number // 1024) + chr(1 + number // 32 % 32) + chr(1 + number % 32)


class PhraseMatcher(Generic[Value]):
    """Aho-Corasick over token keys, so a match never starts or ends inside a word.

    >>> list(PhraseMatcher({"tos": 1, "tos seca": 2}).find(["datos", "de", "tos", "seca"]))
    [(2, 3, 1), (2, 4, 2)]
    """

    def __init__(self, phrases: Mapping[str, Value]) -> None:
        vocabulary = dict.fromkeys(" ".join(phrases).split())
        self._spellings = {key: _spelling(number) for number, key in enumerate(vocabulary)}
        self._automaton = ahocorasick.Automaton()
        spell = self._spellings.__getitem__
        for phrase, value in phrases.items():
            keys = phrase.split()
            self._automaton.add_word("".join(map(spell, keys)), (len(keys), value))
        self._automaton.make_automaton()

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, int, Value]]:
        """Every match, nested ones too, as (first token, stop token, value), in order of their ends."""
        if self._spellings:
            spell = self._spellings.get
            for last, (length, value) in self._automaton.iter("".join([spell(key, _UNKNOWN) for key in keys])):
                stop = last // 3 + 1
                yield stop - length, stop, value
