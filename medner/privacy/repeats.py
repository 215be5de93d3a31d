"""Find again, anywhere in a note, a name or a number that is known to identify someone."""

import re
from collections.abc import Iterator, Mapping

from medner.privacy.kinds import Identifier
from medner.privacy.wording import IdentifierWording, Vocabulary
from medner.text.keys import TOKEN, fold, phrase_key
from medner.text.phrase_table import PhraseTable
from medner.text.tokens import Gap, Tokens

_SHORTEST_NAME, _FEWEST_DIGITS = 2, 5
_NUMBER = re.compile(r"\d+")
_WITHIN_NUMBERS = frozenset("-/.")
_MOST_GROUPS = 12


class Repeats:
    """A name is sought word by word. It is left where it is an everyday word in lower case ("dolores"), or an
    eponym ("enfermedad de Parkinson"). A number is sought however its digits are grouped."""

    def __init__(self, wording: IdentifierWording, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._everyday = vocabulary.names.everyday | wording.keys("symptom_names")
        self._never = wording.keys("particles") | wording.keys("never_names")

    def __call__(self, tokens: Tokens, sought: Mapping[str, Identifier]) -> Iterator[Identifier]:
        """`sought` gives, for each spelling, an identifier whose label and kind its repeats take."""
        words: dict[str, Identifier] = {}
        phrases: dict[str, Identifier] = {}
        numbers: dict[str, Identifier] = {}
        for spelling, item in sought.items():
            digits = "".join(_NUMBER.findall(spelling))
            if item.kind == "name":
                keys = {
                    fold(word) for word in TOKEN.findall(spelling) if word.isalpha() and len(word) >= _SHORTEST_NAME
                }
                words |= dict.fromkeys(keys - self._never, item)
            elif item.kind in ("number", "phone") and len(digits) >= _FEWEST_DIGITS:
                numbers[_unpadded(digits)] = item
            if (
                item.kind in ("name", "number", "place", "institution", "address")
                and len(spelling) > 3
                and spelling != digits
            ):
                phrases[phrase_key(spelling)] = item
        table = PhraseTable(words | phrases)
        for first, key in enumerate(tokens.keys):
            if (found := table.after(tokens.keys, first)) and not self._is_a_term(tokens, first, found[0]):
                yield _moved(found[1], tokens, first, found[0])
            if numbers and key.isdigit():
                yield from _numbers_at(tokens, first, numbers)

    def _is_a_term(self, tokens: Tokens, first: int, stop: int) -> bool:
        if stop - first > 1:
            return False
        word, key = tokens.words[first], tokens.keys[first]
        if word.islower() and (key in self._everyday or key in self._never or len(key) <= _SHORTEST_NAME):
            return True
        return self._vocabulary.is_an_eponym(tokens.keys, first)


def _numbers_at(tokens: Tokens, first: int, numbers: Mapping[str, Identifier]) -> Iterator[Identifier]:
    digits = ""
    for i in range(first, min(len(tokens), first + _MOST_GROUPS)):
        key = tokens.keys[i]
        if (i > first and tokens.gaps[i] > Gap.SPACE) or not (key.isdigit() or key in _WITHIN_NUMBERS):
            return
        if key.isdigit() and (item := numbers.get(_unpadded(digits := digits + key))):
            yield _moved(item, tokens, first, i + 1)


def _unpadded(digits: str) -> str:
    """Systems differ in their leading zeros; but "00012" must not hide every 12."""
    return digits.lstrip("0") if len(digits.lstrip("0")) >= _FEWEST_DIGITS else digits


def _moved(item: Identifier, tokens: Tokens, first: int, stop: int) -> Identifier:
    return Identifier(*tokens.offsets(first, stop), item.label, item.kind)
