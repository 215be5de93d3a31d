"""Identifiers that nothing announces: a listed name that is no other word, or a long number that counts nothing."""

import re
from collections.abc import Iterator, Sequence

from medner.privacy.kinds import PATIENT, RECORD, Identifier, identifier
from medner.privacy.wording import IdentifierWording, Vocabulary
from medner.text.tokens import Gap, Tokens

_SHORTEST_NAME, _SHORTEST_UNCASED_NAME = 3, 6
_LONG_NUMBER = re.compile(
    r"(?<![\w.,/*-])(?:[A-Z]{1,4}[-/]?)?(?:\d{2,4}[-/](?=\d{5})(?!\d+00\b))?\d{5,}[A-Z]?(?![\w/%]|[.,-]\d)"
)
_FEWEST_DIGITS, _ROUND = 6, "00"
_COUNT_REACH = 4  # tokens between a count and the word that shows it to be one
_BETWEEN_NAMES = re.compile(r" ?(?:[/,&+]|(\w+)) ?")


class Strays:
    """
    >>> from medner.privacy.wording import load_vocabulary, load_wording
    >>> from medner.rules.loading import load_segmenter
    >>> strays = Strays(load_wording("es"), load_vocabulary("es"))
    >>> text = "Avisado Gutiérrez, 4481209. Leucocitos 112350."
    >>> [text[found.start : found.end] for found in strays(text, load_segmenter("es")(text))]
    ['Gutiérrez', '4481209']
    """

    def __init__(self, wording: IdentifierWording, vocabulary: Vocabulary) -> None:
        self._vocabulary, names = vocabulary, vocabulary.names
        self._given = {key for key in names.given if vocabulary.is_unusual(key)}
        self._listed = {key for key in names.any if vocabulary.is_unusual(key) and len(key) >= _SHORTEST_NAME}
        self._counts, self._joiners = wording.keys("of_counts"), wording.keys("between_names")

    def __call__(self, text: str, tokens: Tokens) -> Iterator[Identifier]:
        for i in [i for i, key in enumerate(tokens.keys) if key in self._listed]:
            word = tokens.words[i]
            fits = word.istitle() or (tokens.keys[i] in self._given and len(word) >= _SHORTEST_UNCASED_NAME)
            joined = "-" in (text[tokens.starts[i] - 1 : tokens.starts[i]], text[tokens.ends[i] : tokens.ends[i] + 1])
            if fits and not joined and not self._vocabulary.is_an_eponym(tokens.keys, i):
                yield identifier(*tokens.offsets(i, i + 1), PATIENT)
        for number in _LONG_NUMBER.finditer(text):
            first, stop = tokens.covering(*number.span())
            near = tokens.keys[max(first - _COUNT_REACH, 0) : stop + 1]
            counts = number[0].isdigit() and (number[0].endswith(_ROUND) or not self._counts.isdisjoint(near))
            if sum(map(str.isdigit, number[0])) >= _FEWEST_DIGITS and not counts:
                yield identifier(*number.span(), RECORD)

    def beside(self, text: str, tokens: Tokens, found: Sequence[Identifier]) -> Iterator[Identifier]:
        """Unknown words with a capital that are part of a name, or in a list with it: "Ruiz, Olaz y Etxabe"."""
        reached = 0  # no token is read twice, so a long list of names takes linear time
        for item in (item for item in found if item.kind == "name"):
            first, stop = tokens.covering(item.start, item.end)
            if stop < reached:
                continue
            while first > reached and self._goes_with(tokens, first - 1, first):
                first -= 1
            while stop < len(tokens) and self._goes_with(tokens, stop, stop - 1):
                stop += 1
            yield item._replace(start=tokens.starts[first], end=tokens.ends[stop - 1])
            while stop + 1 < len(tokens) and self._is_listed_with(text, tokens, stop + 1):
                yield item._replace(start=tokens.starts[stop + 1], end=tokens.ends[stop + 1])
                stop += 2
            reached = stop

    def _goes_with(self, tokens: Tokens, i: int, name: int) -> bool:
        word, later = tokens.words[i], max(i, name)
        touches = tokens.gaps[later] == Gap.SPACE and tokens.starts[later] == tokens.ends[later - 1] + 1
        cased = word.title() if word.isupper() and tokens.words[name].isupper() else word
        return touches and self._vocabulary.looks_proper(cased, tokens.keys[i])

    def _is_listed_with(self, text: str, tokens: Tokens, i: int) -> bool:
        between = _BETWEEN_NAMES.fullmatch(text, tokens.ends[i - 2], tokens.starts[i])
        joined = between is not None and (not between[1] or tokens.keys[i - 1] in self._joiners)
        return joined and self._vocabulary.looks_proper(tokens.words[i], tokens.keys[i])
