"""The shorthand that rule files write phrases in."""

import re
from collections.abc import Iterable, Iterator, Mapping

from medner.errors import MednerError
from medner.text.keys import phrase_key

_SIGN = re.compile(r"[{|}]|<(\w+)>")
_SYNTAX = re.compile(r"[{}]|<\w+>")
_MOST_PHRASES = 100_000
_DEEPEST = 50
_TOO_MANY = f"its phrases spell out to over {_MOST_PHRASES:,}, or a list includes itself"


def expand(phrases: Iterable[str], lists: Mapping[str, list[str]]) -> list[str]:
    """Spell out `{a|b|}` choices and `<name>` lists.

    >>> expand(["sin <signs> de"], {"signs": ["dato{|s}"]})
    ['sin dato de', 'sin datos de']
    >>> expand(["{no|nunca{| más}} fuma"], {})
    ['no fuma', 'nunca fuma', 'nunca más fuma']
    """
    return [spelt for phrase in phrases for spelt in _spell(phrase, lists, 0)]


def _spell(phrase: str, lists: Mapping[str, list[str]], depth: int) -> list[str]:
    if depth > _DEEPEST:
        raise MednerError(_TOO_MANY)
    spellings = [""]
    for options in _parts(phrase, lists):
        endings = [
            spelt
            for option in options
            for spelt in (_spell(option, lists, depth + 1) if _SYNTAX.search(option) else [option])
        ]
        if len(spellings) * len(endings) > _MOST_PHRASES:
            raise MednerError(_TOO_MANY)
        spellings = [start + ending for start in spellings for ending in endings]
    return spellings


def _parts(phrase: str, lists: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """The options for each stretch of the phrase. A choice inside a choice stays as it is written."""
    options, depth, start = list[str](), 0, 0
    for sign in _SIGN.finditer(phrase):
        depth += (sign[0] == "{") - (sign[0] == "}")
        if depth < 0:
            break
        if sign[1] and depth == 0:
            if sign[1] not in lists:
                raise MednerError(f"there is no list named <{sign[1]}>")
            yield from ([phrase[start : sign.start()]], lists[sign[1]])
        elif (sign[0], depth) == ("{", 1):
            yield [phrase[start : sign.start()]]
        elif (sign[0], depth) == ("|", 1):
            options.append(phrase[start : sign.start()])
        elif (sign[0], depth) == ("}", 0):
            yield [*options, phrase[start : sign.start()]]
            options = []
        else:
            continue
        start = sign.end()
    if depth:
        raise MednerError("a phrase has an unmatched brace")
    yield [phrase[start:]]


def keys_of(phrases: Iterable[str], lists: Mapping[str, list[str]]) -> Iterator[str]:
    return filter(None, map(phrase_key, expand(phrases, lists)))


class PhraseSet:
    """Tests whether one of some phrases starts or ends at a token."""

    def __init__(self, phrases: Iterable[str], lists: Mapping[str, list[str]]) -> None:
        self._phrases = {tuple(key.split()) for key in keys_of(phrases, lists)}
        self._lengths = sorted({len(phrase) for phrase in self._phrases})
        self.openers = {phrase[0] for phrase in self._phrases}
        self._closers = {phrase[-1] for phrase in self._phrases}

    @classmethod
    def listed(cls, name: str, lists: Mapping[str, list[str]]) -> "PhraseSet":
        """The phrases of one list; none, in a language that lacks it."""
        return cls(lists.get(name, ()), lists)

    def holds(self, keys: list[str]) -> bool:
        return tuple(keys) in self._phrases

    def starts_at(self, keys: list[str], first: int) -> bool:
        if first >= len(keys) or keys[first] not in self.openers:
            return False
        return any(tuple(keys[first : first + length]) in self._phrases for length in self._lengths)

    def ends_at(self, keys: list[str], stop: int, floor: int = 0) -> bool:
        if not 0 < stop <= len(keys) or keys[stop - 1] not in self._closers:
            return False
        return any(
            tuple(keys[stop - length : stop]) in self._phrases for length in self._lengths if length <= stop - floor
        )
