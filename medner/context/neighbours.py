"""A rule's conditions on the words around its phrase: `after`, `before`, `near` and their opposites."""

from collections.abc import Callable
from typing import NamedTuple

from medner.rules.phrases import PhraseSet
from medner.rules.schema import POSITIONS, PhraseRule, RuleBook
from medner.text.tokens import Gap, Tokens

_CLAUSE_ENDS = frozenset(".,;)!?/")
_NEAR = 20  # tokens

# The token after each entity that opens at a given token.
EntityStops = Callable[[int], list[int]]


class _Side(NamedTuple):
    """What one condition names: phrases, and places such as "<end>"."""

    phrases: PhraseSet
    places: frozenset[str]


class Neighbours:
    def __init__(self, rule: PhraseRule, book: RuleBook) -> None:
        def side(phrases: list[str]) -> _Side | None:
            places = frozenset(name for name in POSITIONS if f"<{name}>" in phrases)
            return _Side(PhraseSet(phrases, book.lists | POSITIONS), places) if phrases else None

        self._after, self._not_after = side(rule.after), side(rule.not_after)
        self._before, self._not_before = side(rule.before), side(rule.not_before)
        self._near, self._not_near = side(rule.near), side(rule.not_near)

    def hold(self, tokens: Tokens, first: int, stop: int, entities: EntityStops = lambda _: []) -> bool:
        """Whether the phrase on this range of tokens has the neighbours that the rule asks for."""
        if self._after and not _preceded(tokens, first, self._after):
            return False
        if self._before and not _followed(tokens, stop, self._before, entities):
            return False
        if self._not_after and _preceded(tokens, first, self._not_after):
            return False
        if self._not_before and _followed(tokens, stop, self._not_before, entities):
            return False
        if self._near and not _in_clause(tokens, first, stop, self._near):
            return False
        return not (self._not_near and _in_clause(tokens, first, stop, self._not_near))


def _preceded(tokens: Tokens, first: int, side: _Side) -> bool:
    if tokens.gaps[first] >= Gap.SENTENCE:
        return "start" in side.places
    if "number" in side.places and tokens.keys[first - 1].isdigit():
        return True
    return side.phrases.ends_at(tokens.keys, first)


def _followed(tokens: Tokens, stop: int, side: _Side, entities: EntityStops) -> bool:
    keys, gaps = tokens.keys, tokens.gaps
    if stop == len(keys):
        return "end" in side.places
    if "end" in side.places and (gaps[stop] >= Gap.SHORT_LINE or keys[stop] in _CLAUSE_ENDS):
        return True
    if "field" in side.places and any(keys[i : i + 1] == [":"] for i in entities(stop)):
        return True
    if gaps[stop] >= Gap.SENTENCE:
        return False
    if side.places & {"entity", "target"} and entities(stop):
        return True
    if "number" in side.places and keys[stop].isdigit():
        return True
    return side.phrases.starts_at(keys, stop)


def _in_clause(tokens: Tokens, first: int, stop: int, side: _Side) -> bool:
    keys, gaps, openers = tokens.keys, tokens.gaps, side.phrases.openers
    around = (*range(max(first - _NEAR, 0), first), *range(stop, min(stop + _NEAR, len(keys))))
    for i in [i for i in around if keys[i] in openers and side.phrases.starts_at(keys, i)]:
        passed, breaks = (
            (keys[i:first], gaps[i + 1 : first + 1]) if i < first else (keys[stop : i + 1], gaps[stop : i + 1])
        )
        if ";" not in passed and max(breaks) < Gap.SHORT_LINE:
            return True
    return False
