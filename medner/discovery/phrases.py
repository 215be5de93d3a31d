"""The phrases of a text that could be terms: runs of words between punctuation, function words and verbs."""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from medner.discovery.language import Language
from medner.text.tokens import Gap, Tokens

_MOST_PARTS = 5
_MOST_TOKENS, _MOST_LETTERS = 7, 45  # of one part; more is a web address, a hash or pasted data
_ORDINAL = re.compile(r"\d|[a-d]|[ivx]{1,3}")


class Kind(Enum):
    WORD = 0
    LINK = 1  # "de"
    TAG = 2  # "B" in "hepatitis B", "tipo 2"
    BREAK = 3


class Part(NamedTuple):
    first: int
    stop: int
    kind: Kind


class Phrase(NamedTuple):
    """A range of tokens. It is `headed` if it holds its run's noun, and `whole` if no word of the run adjoins it."""

    first: int
    stop: int
    headed: bool
    whole: bool


def phrases(tokens: Tokens, language: Language) -> Iterator[Phrase]:
    for run in _runs(tokens, language):
        for i, opening in enumerate(run):
            if opening.kind is Kind.LINK or (opening.kind is Kind.TAG and opening.stop - opening.first == 1):
                continue
            opens = i == 0 or run[i - 1].kind is Kind.LINK
            for j in range(i + (opening.kind is Kind.TAG), min(i + _MOST_PARTS, len(run))):
                if run[j].kind is not Kind.LINK:
                    closes = j + 1 == len(run) or run[j + 1].kind is Kind.LINK
                    yield Phrase(opening.first, run[j].stop, opens if language.head_first else closes, opens and closes)


def _runs(tokens: Tokens, language: Language) -> Iterator[list[Part]]:
    run: list[Part] = []
    i = 0
    while i < len(tokens):
        # A short line may be an item of a list, so a term does not run on from it.
        if run and tokens.gaps[i] >= Gap.SHORT_LINE:
            yield run
            run = []
        part = _part(tokens, i, language, bool(run) and run[-1].kind is Kind.WORD)
        if part.kind is not Kind.BREAK:
            run.append(part)
        elif run:
            yield run
            run = []
        i = part.stop
    yield run


def _part(tokens: Tokens, i: int, language: Language, after_word: bool) -> Part:
    """What is written without a space stays together: "HbA1c", "anti-TNF", "Crohn's"."""
    if not tokens.keys[i].isalnum():
        return Part(i, i + 1, Kind.BREAK)
    stop = _end_of_joined(tokens, i)
    if stop - i > _MOST_TOKENS or tokens.ends[stop - 1] - tokens.starts[i] > _MOST_LETTERS:
        return Part(i, stop, Kind.BREAK)
    if stop - i > 1:
        return Part(i, stop, _kind_of_joined(tokens.keys[i:stop], language))
    if tokens.keys[i] in language.numbered and _is_an_ordinal(tokens, stop, language):
        return Part(i, stop + 1, Kind.TAG)
    return Part(i, stop, _kind_of_token(tokens, i, language, after_word))


def _end_of_joined(tokens: Tokens, i: int) -> int:
    keys, stop = tokens.keys, i + 1
    while _adjoins(tokens, stop) and (
        keys[stop].isalnum() or (keys[stop] in "-'" and _adjoins(tokens, stop + 1) and keys[stop + 1].isalnum())
    ):
        stop += 1
    return stop


def _kind_of_joined(keys: list[str], language: Language) -> Kind:
    amount = keys[0].isdigit() and not (len(keys) == 3 and keys[1] == "-" and keys[2].isalpha())
    contraction = "'" in keys and (keys[0] in language.breaks or keys[-1] != "s")
    unit = keys[0] in language.breaks and keys[1] != "-"
    return Kind.BREAK if amount or contraction or unit else Kind.WORD


def _is_an_ordinal(tokens: Tokens, i: int, language: Language) -> bool:
    if i == len(tokens) or tokens.gaps[i] != Gap.SPACE:
        return False
    letter_is_a_word = tokens.keys[i] in language.breaks and tokens.words[i].islower()
    return bool(_ORDINAL.fullmatch(tokens.keys[i])) and not letter_is_a_word


def _kind_of_token(tokens: Tokens, i: int, language: Language, after_word: bool) -> Kind:
    key = tokens.keys[i]
    if key in language.links:
        return Kind.LINK
    if len(key) == 1:
        names = after_word and key in "abcdek" and tokens.words[i].isupper() and not tokens.words[i - 1].isupper()
        return Kind.TAG if names else Kind.BREAK
    verb = language.verbs.match(unicodedata.normalize("NFC", tokens.words[i].lower()))
    return Kind.BREAK if verb or key.isdigit() or key in language.breaks else Kind.WORD


def _adjoins(tokens: Tokens, i: int) -> bool:
    return i < len(tokens.gaps) and tokens.gaps[i] == Gap.NONE
