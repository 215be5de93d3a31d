"""Step 1 of finding scopes: find the cues and terminators."""

import unicodedata
from collections import defaultdict
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from medner.context.neighbours import Neighbours
from medner.context.scene import Hit, Scene
from medner.rules.phrases import expand, keys_of
from medner.rules.schema import ATTRIBUTE_OF, Cue, RuleBook, Terminator
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Gap

_ATTRIBUTES = tuple(dict.fromkeys(ATTRIBUTE_OF.values()))
_LOOK_BACK = 30  # tokens


class _Compiled(NamedTuple):
    labels: frozenset[str]
    followers: frozenset[str]  # the labels that count as an entity after it; empty, if any does
    spellings: frozenset[str]  # empty, unless accents matter


class CueFinder:
    """The leftmost and longest phrase wins: a cue hides the terminators and the shorter cues inside it that are about
    the same attribute."""

    def __init__(self, book: RuleBook) -> None:
        # Each rule's conditions are spelt out on first use, which spares start-up.
        self._compile = cache(partial(_compile, book))
        self._neighbours = cache(partial(Neighbours, book=book))
        phrases: defaultdict[str, list[Cue | Terminator]] = defaultdict(list)
        rules: list[Cue | Terminator] = [*book.cues, *book.terminators]
        for rule in rules:
            for key in dict.fromkeys(keys_of(rule.phrases, book.lists)):
                phrases[key].append(rule)
        self.matcher = PhraseMatcher(phrases)

    def place(self, scene: Scene) -> None:
        """Add the note's cues and terminators to the scene."""
        tokens = scene.tokens
        for first, stop, rules in sorted(self.matcher.find(tokens.keys), key=lambda match: (match[0], -match[1])):
            # An answer belongs to its question, though it is a sentence of its own: "Fever? No."
            if stop - first > 1 and tokens.crosses_sentences(first + (tokens.keys[first] == "?"), stop):
                continue
            for rule in rules:
                if isinstance(rule, Terminator):
                    if self._neighbours(rule).hold(tokens, first, stop):
                        _add_terminator(scene, rule, first)
                    continue
                # Most phrases are common words, which fail on their neighbours.
                compiled = self._compile(rule)
                if self._neighbours(rule).hold(tokens, first, stop, partial(scene.entity_stops, compiled.followers)):
                    hit = Hit(first, stop, rule, compiled.labels)
                    if not _is_hidden(scene, hit) and self._holds(scene, hit):
                        _add_hit(scene, hit)

    def _holds(self, scene: Scene, hit: Hit) -> bool:
        first, stop, cue, _ = hit
        if first in scene.in_term and stop - 1 in scene.in_term and not cue.inside_terms:
            return False
        if cue.firm and cue.direction == "backward" and not _follows_a_target(scene, hit):
            return False
        compiled = self._compile(cue)
        return not compiled.spellings or _spelling("".join(scene.tokens.words[first:stop])) in compiled.spellings


def _compile(book: RuleBook, cue: Cue) -> _Compiled:
    spellings = expand(cue.phrases, book.lists) if cue.spelled else []
    labels = frozenset(expand(cue.labels, book.lists))
    return _Compiled(labels, labels if "<target>" in cue.before else frozenset(), frozenset(map(_spelling, spellings)))


def _spelling(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace(" ", "")


def _attributes(cue: Cue) -> tuple[str, ...]:
    return _ATTRIBUTES if cue.marks == "nothing" else (ATTRIBUTE_OF[cue.marks],)


def _is_hidden(scene: Scene, hit: Hit) -> bool:
    """Two cues share a phrase only if they mark different labels, as "avoid" does with drugs and with falls."""
    for attribute in _attributes(hit.cue):
        if earlier := scene.hit_at.get((attribute, hit.first)):
            same_phrase = (earlier.first, earlier.stop) == (hit.first, hit.stop)
            if not same_phrase or "nothing" in (earlier.cue.marks, hit.cue.marks):
                return True
            twins = takewhile(lambda other: other.first == hit.first, reversed(scene.hits))
            return any(attribute in _attributes(twin.cue) and twin.labels & hit.labels for twin in twins)
    return False


def _follows_a_target(scene: Scene, hit: Hit) -> bool:
    """If not, its words are left to a cue that looks forward: "stopped today: digoxin"."""
    for i in range(hit.first - 1, max(hit.first - _LOOK_BACK, -1), -1):
        if scene.tokens.gaps[i + 1] >= Gap.SENTENCE:
            break
        if scene.opens(i, hit.labels):
            return True
    return False


def _add_hit(scene: Scene, hit: Hit) -> None:
    scene.hits.append(hit)
    for attribute in _attributes(hit.cue):
        for i in range(hit.first, hit.stop):
            scene.hit_at.setdefault((attribute, i), hit)


def _add_terminator(scene: Scene, rule: Terminator, first: int) -> None:
    if first in scene.in_term:
        return

    def is_hidden(mark: str) -> bool:
        hit = scene.hit_at.get((ATTRIBUTE_OF[mark], first))
        return hit is not None and (hit.first < first or hit.cue.marks == "nothing")

    marks = [mark for mark in rule.stops if not is_hidden(mark)]
    if rule.pauses:
        scene.pauses[first].update(marks)
        return
    scene.stops[first].update(marks)
    if rule.firm:
        scene.firm_stops[first].update(marks)
