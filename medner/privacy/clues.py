"""The identifiers that rules can find: by the words before them, by a list of names, or by their shape."""

import re
from collections.abc import Container, Iterator

from medner.privacy.kinds import KIND_OF, PATIENT, Identifier, Kind, identifier
from medner.privacy.wording import IdentifierCue, Names, Vocabulary, load_wording
from medner.text.keys import phrase_key
from medner.text.phrase_table import PhraseTable
from medner.text.tokens import Gap, Tokens

_LONGEST_NAME, _LONGEST_NUMBER = 8, 16  # tokens
_MOST_FILLERS = 5
_WITHIN_NUMBERS = frozenset("-/.()+")
_LINE_BREAKS = frozenset({Gap.WRAP, Gap.SHORT_LINE, Gap.LINE, Gap.PARAGRAPH})


class Clues:
    """Finds identifiers, which may overlap; only those of the `kinds` given.

    With a `vocabulary`, a name starts at or goes on over an unlisted word only if that is unusual. Without one, it
    starts at none, and goes on over any word with an initial capital.
    """

    def __init__(self, lang: str, kinds: Container[Kind], vocabulary: Vocabulary | None = None) -> None:
        wording, self._vocabulary = load_wording(lang), vocabulary
        self.names = vocabulary.names if vocabulary else Names(lang)
        cues = [cue for cue in wording.cue if KIND_OF[cue.label] in kinds]
        self._cues = PhraseTable({phrase_key(phrase): cue for cue in cues for phrase in cue.phrases})
        self._shapes = [(shape, re.compile(shape.pattern)) for shape in wording.shape if KIND_OF[shape.label] in kinds]
        self.particles, self._fillers = wording.keys("particles"), wording.keys("fillers")
        self._never, self._verbs = wording.keys("never_names") | self.particles, wording.keys("verbs_of_people")
        self.symptom_names = wording.keys("symptom_names")
        self._plain_given = self.names.given - self.names.clinical - self.names.everyday - self._never
        self._openers = self._cues.openers.keys() | self.names.given | self.symptom_names

    def __call__(self, text: str, tokens: Tokens) -> Iterator[tuple[int, Identifier]]:
        """Each identifier, after the offset at which its cue starts."""
        openers = self._openers
        for i in [i for i, key in enumerate(tokens.keys) if key in openers]:
            for after, cue in self._cues.all_after(tokens.keys, i):
                first, stop = self._number(tokens, after, cue) if cue.digits else self._cued_name(tokens, after, cue)
                if first < stop:
                    yield tokens.starts[i], identifier(*tokens.offsets(first, stop), cue.label)
                    break
            if not tokens.words[i].islower() and (end := self._bare_name(tokens, i)):
                yield tokens.starts[i], identifier(*tokens.offsets(i, end), PATIENT)
        for shape, pattern in self._shapes:
            for found in pattern.finditer(text) if shape.needs in text else ():
                yield found.start(), identifier(*found.span(found.lastindex or 0), shape.label)

    def _number(self, tokens: Tokens, after: int, cue: IdentifierCue) -> tuple[int, int]:
        keys, gaps = tokens.keys, tokens.gaps
        first = after
        while first < min(len(keys), after + _MOST_FILLERS) and keys[first] in self._fillers:
            first += 1
        stop, digits = first, 0
        for i in range(first, min(len(keys), first + _LONGEST_NUMBER)):
            spaced = i > first and tokens.starts[i] > tokens.ends[i - 1]
            if spaced and (gaps[i] != Gap.SPACE or tokens.starts[i] > tokens.ends[i - 1] + 1):
                break
            if keys[i].isdigit():
                if spaced and not self._is_a_group(tokens, i):
                    break
                stop, digits = i + 1, digits + len(keys[i])
            elif keys[i].isalpha() and not spaced and (tokens.words[i].isupper() or len(keys[i]) == 1):
                stop = i + 1
            elif keys[i] not in _WITHIN_NUMBERS or spaced:
                break
        return first, stop if digits >= cue.digits else first

    def _is_a_group(self, tokens: Tokens, i: int) -> bool:
        """Whether digits after a space go on with the number before them, unlike an age or a date."""
        before, following = tokens.keys[i - 1], "".join(tokens.keys[i + 1 : i + 2])
        counts_something = following.isalpha() and len(tokens.keys[i]) < 3 < len(before)
        return (before == ")" or before.isdigit()) and following != "/" and not counts_something

    def _cued_name(self, tokens: Tokens, first: int, cue: IdentifierCue) -> tuple[int, int]:
        if first == len(tokens) or tokens.gaps[first] in _LINE_BREAKS or tokens.keys[first] in self._never:
            return first, first
        word, key, names = tokens.words[first], tokens.keys[first], self.names
        if word.istitle():
            listed = key in self.symptom_names or (key in names.any and key not in names.clinical)
            fits = not cue.listed or listed or self._looks_proper(tokens, first)
        elif cue.listed:
            fits = key in self._plain_given or bool(self._bare_name(tokens, first))
        else:
            fits = key in names.any and (word.isupper() or key not in names.everyday)
        return first, self._end_of_name(tokens, first) if fits and word.isalpha() else first

    def _bare_name(self, tokens: Tokens, i: int) -> int | None:
        """Where a name stops that starts with a given name and has no cue."""
        key, keys, names = tokens.keys[i], tokens.keys, self.names
        if (key not in names.given and key not in self.symptom_names) or key in self._never:
            return None
        stop = self._end_of_name(tokens, i)
        if any(surname in names.any and surname not in names.everyday for surname in keys[i + 1 : stop]):
            return stop if key not in names.clinical or key in self.symptom_names else None
        if key not in self._plain_given and key not in self.symptom_names:
            return None
        acts = stop < len(keys) and keys[stop] in self._verbs and tokens.gaps[stop] == Gap.SPACE
        within_prose = tokens.words[i].istitle() and tokens.gaps[i] == Gap.SPACE and keys[i - 1].isalpha()
        return stop if acts or (within_prose and key in self.symptom_names) else None

    def _end_of_name(self, tokens: Tokens, first: int) -> int:
        words, keys, stop = tokens.words, tokens.keys, first + 1
        for i in range(first + 1, min(len(keys), first + _LONGEST_NAME)):
            apart = tokens.gaps[i] in _LINE_BREAKS or tokens.starts[i] > tokens.ends[i - 1] + 1
            if apart or keys[i + 1 : i + 2] == [":"]:
                break
            after_initial = keys[i] == "." and len(keys[i - 1]) == 1
            if after_initial or keys[i] in self.particles or (keys[i] == "-" and tokens.gaps[i] == Gap.NONE):
                continue
            listed = keys[i] in self.names.any and keys[i] not in self._never
            unlisted_fits = words[i].istitle() and words[first].istitle() and keys[i - 1] not in self.particles
            guessed = (
                unlisted_fits
                and len(keys[i]) > 1
                and (not self._vocabulary or len(keys[i - 1]) == 1 or self._looks_proper(tokens, i))
            )
            if not (guessed or (listed and self._is_spelt_alike(words[i], words[first], keys[i]))):
                break
            stop = i + 1
        return stop

    def _looks_proper(self, tokens: Tokens, i: int) -> bool:
        return self._vocabulary is not None and self._vocabulary.looks_proper(tokens.words[i], tokens.keys[i])

    def _is_spelt_alike(self, word: str, opening: str, key: str) -> bool:
        if word.islower():
            return opening.islower() and key not in self.names.everyday
        return word.istitle() or opening.isupper() or key not in self.names.clinical
