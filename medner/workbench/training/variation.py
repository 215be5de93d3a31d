"""A window's words as a training step sees them: roughened as real notes are, or with other mentions."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from medner.document import Document, Entity
from medner.labels import CUE_LABELS
from medner.recognition.neural.windows import LONGEST, Window, WindowWords
from medner.text.tokens import Gap, Segmenter, Tokens
from medner.workbench.training.corpora import Corpus

_LONGEST_SWAP = 10  # tokens
_SWAPPED_MENTIONS = 0.4


Places = dict[Entity, tuple[int, int]]  # each entity's range of a window's tokens


def places_in(doc: Document, tokens: Tokens, window: Window) -> Places:
    """The continuous entities that are wholly inside a window."""
    start, end = tokens.offsets(window.first, window.stop)
    inside = (e for e in doc.entities if start <= e.start and e.end <= end and not e.discontinuous)
    ranges = {entity: tokens.covering(entity.start, entity.end) for entity in inside}
    return {entity: (a - window.first, b - window.first) for entity, (a, b) in ranges.items() if a < b}


def roughen(text: WindowWords, chance: random.Random) -> WindowWords:
    """Capitals, lower case, a lost ñ, typing slips and hard wraps. No token is added or removed."""
    words, keys, gaps = text
    style = chance.random()
    if style < 0.2:
        words = [word.upper() if style < 0.14 else word.lower() for word in words]
    if chance.random() < 0.15:
        keys = [key.replace("ñ", "n") for key in keys]
    if chance.random() < 0.25:
        keys = [_slip(key, chance) if len(key) > 5 and key.isalpha() and chance.random() < 0.1 else key for key in keys]
    if chance.random() < 0.1:
        gaps = [Gap.WRAP if gap == Gap.SPACE and chance.random() < 0.1 else gap for gap in gaps]
    return WindowWords(words, keys, gaps)


def _slip(key: str, chance: random.Random) -> str:
    i = chance.randrange(1, len(key) - 1)
    before, letter, after = key[:i], key[i], key[i + 1 :]
    return before + chance.choice(
        [after, letter * 2 + after, after[0] + letter + after[1:], chance.choice(key) + after]
    )


class Swapper:
    """Makes new text by putting other mentions with the same label in an entity's place.

    A mention comes from the window's own corpus, from any corpus, or from a list of `terms`.
    """

    def __init__(self, corpora: Sequence[Corpus], terms: Iterable[tuple[str, str]], segment: Segmenter) -> None:
        spellings = [{(e.label, e.text) for doc in corpus.documents for e in doc.entities} for corpus in corpora]
        everywhere, listed = set().union(*spellings), set(terms)
        self._words = {text: _plain(segment(text)) for text in {text for _, text in everywhere | listed}}
        shared = [self._by_label(everywhere), self._by_label(listed)]
        self._pools = [[self._by_label(own), *shared] for own in spellings]

    def _by_label(self, mentions: set[tuple[str, str]]) -> dict[str, list[WindowWords]]:
        pool = defaultdict(list)
        for label, text in sorted(mentions):
            if label not in CUE_LABELS and 0 < len(self._words[text].words) <= _LONGEST_SWAP:
                pool[label].append(self._words[text])
        return pool

    def __call__(
        self, corpus: int, text: WindowWords, places: Places, chance: random.Random
    ) -> tuple[WindowWords, Places, set[Entity]]:
        """The new text, its entities, and those whose words have changed.

        Entities around a swapped one stretch with it; those inside it, or across its edge, are gone.
        """
        pools = self._pools[corpus]
        changed: set[Entity] = set()
        cues = [entity for entity in places if entity.label in CUE_LABELS]
        for entity in list(places):
            if entity not in places or chance.random() >= _SWAPPED_MENTIONS or any(map(entity.overlaps, cues)):
                continue
            if not (fitting := [pool[entity.label] for pool in pools if entity.label in pool]):
                continue
            (first, stop), new = places[entity], chance.choice(chance.choice(fitting))
            growth = len(new.words) - (stop - first)
            if len(text.words) + growth > LONGEST:
                continue
            text = WindowWords(
                text.words[:first] + new.words + text.words[stop:],
                text.keys[:first] + new.keys + text.keys[stop:],
                text.gaps[: first + 1] + new.gaps[1:] + text.gaps[stop:],
            )
            places = {
                other: (a + growth * (a >= stop), b + growth * (b >= stop))
                for other, (a, b) in places.items()
                if b <= first or a >= stop or (a <= first and stop <= b)
            }
            changed.update(filter(entity.overlaps, places))
        return text, places, changed


def _plain(tokens: Tokens) -> WindowWords:
    return WindowWords(tokens.words, tokens.keys, [min(gap, Gap.SPACE.value) for gap in tokens.gaps])
