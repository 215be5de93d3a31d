"""Tokens and sentences of clinical text."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

from medner.document import LINE_BREAKS
from medner.text.keys import TOKEN, fold
from medner.text.markup import without_markup

_BREAK = re.compile(f"\r\n|[{LINE_BREAKS}]")
_STOPS = frozenset(".!?")
_CLOSERS = frozenset(")]\"'")
BULLETS = frozenset("-•*·●○◦▪■□►\uf0b7\uf0a7")
# Text wrapped by a program fills its lines; a shorter line was ended on purpose.
_FULL_LINE = 50
_LONGEST_WORD = 200  # a longer token is pasted data, and stands apart from the words around it


class Gap(IntEnum):
    """What comes before a token. From `SENTENCE` up, the token starts a sentence."""

    NONE = 0
    SPACE = 1
    WRAP = 2  # a line break where the sentence clearly goes on
    SHORT_LINE = 3  # a line break before lower case: a wrapped phrase, or a list without bullets
    SENTENCE = 4
    LINE = 5
    PARAGRAPH = 6


@dataclass(frozen=True)
class Tokens:
    """A text's tokens as parallel lists."""

    words: list[str]
    keys: list[str]
    starts: list[int]
    ends: list[int]
    gaps: list[int]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def sentences(self) -> list[tuple[int, int]]:
        """Token ranges, end exclusive."""
        opens = int(Gap.SENTENCE)
        return list(pairwise([*(i for i, gap in enumerate(self.gaps) if gap >= opens), len(self)]))

    def sentence_at(self, i: int) -> tuple[int, int]:
        """The range of the sentence that a token is in."""
        return self.sentences[bisect_left(self.sentences, (i + 1,)) - 1]

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The range of tokens that a range of characters touches."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def crosses_sentences(self, first: int, stop: int) -> bool:
        return stop - first > 1 and max(self.gaps[first + 1 : stop]) >= Gap.SENTENCE

    def offsets(self, first: int, stop: int) -> tuple[int, int]:
        """The characters of a range of tokens."""
        return self.starts[first], self.ends[stop - 1]


@dataclass(frozen=True)
class Segmenter:
    """Cut a text into tokens and sentences. The word lists are match keys, from a language's rules.

    `titles` never end a sentence ("Dr."); `abbreviations` end one only before a capitalised
    word ("comp.") that is none of the `continuations` ("p.o. BID"); `connectives` cannot end a line's
    sentence ("de"); `queries` end none when a space comes before them ("pain ?PE").
    """

    titles: frozenset[str]
    abbreviations: frozenset[str]
    connectives: frozenset[str]
    continuations: frozenset[str] = frozenset()
    queries: frozenset[str] = frozenset()

    def __call__(self, text: str) -> Tokens:
        """Leftover HTML is read as a browser shows it. The offsets are those of the text as it is."""
        shown = without_markup(text)
        if shown is None:
            return self._cut(text)
        tokens = self._cut(shown.text)
        return replace(tokens, starts=list(map(shown.start, tokens.starts)), ends=list(map(shown.end, tokens.ends)))

    def _cut(self, text: str) -> Tokens:
        spans = [match.span() for match in TOKEN.finditer(text)]
        words = [text[start:end] for start, end in spans]
        starts, ends = [span[0] for span in spans], [span[1] for span in spans]
        gaps = [int(start > end) for start, end in zip(starts, [0, *ends], strict=False)]
        tokens = Tokens(words, list(map(fold, words)), starts, ends, gaps)
        if not words:
            return tokens
        gaps[0] = Gap.PARAGRAPH
        line = 0
        for i in dict.fromkeys(bisect_left(starts, match.end()) for match in _BREAK.finditer(text)):
            if 0 < i < len(words):
                between = text[ends[i - 1] : starts[i]]
                blank = len(_BREAK.findall(between)) > 1 or "\f" in between or "\u2029" in between
                gaps[i] = Gap.PARAGRAPH if blank else self._line_break(tokens, line, i)
                line = i
        for i, key in enumerate(tokens.keys):
            if len(key) > _LONGEST_WORD:
                gaps[i : i + 2] = [max(gap, Gap.SENTENCE) for gap in gaps[i : i + 2]]
            if key in _STOPS and (following := self._after_stop(tokens, i)) and gaps[following] < Gap.SENTENCE:
                gaps[following] = Gap.LINE if gaps[following] >= Gap.WRAP else Gap.SENTENCE
        return tokens

    def _line_break(self, tokens: Tokens, line: int, i: int) -> Gap:
        last, word = tokens.keys[i - 1], tokens.words[i]
        if last == ":" or marker_length(tokens, i):
            return Gap.LINE
        opens_a_field = ":" in tokens.keys[i + 1 : i + 3]
        earlier = tokens.words[i - 2] if i > 1 else ""
        # Capitals that stand out are a name ("hepatitis A", "10 mg ON"), not the preposition.
        is_a_name = tokens.words[i - 1].isupper() and (len(last) == 1 or earlier.islower())
        is_an_answer = opens_a_field and earlier in (":", "-")
        if last in self.connectives and not (is_a_name or is_an_answer):
            return Gap.WRAP
        if opens_a_field:
            return Gap.LINE
        full = tokens.ends[i - 1] - tokens.starts[line] >= _FULL_LINE
        if word[0].islower():
            return Gap.WRAP if full or tokens.keys[i] in self.connectives else Gap.SHORT_LINE
        return Gap.SHORT_LINE if full and last not in _STOPS and not word.istitle() else Gap.LINE

    def _after_stop(self, tokens: Tokens, i: int) -> int | None:
        """The token that starts a new sentence after the stop at `i`, if one does."""
        keys, gaps = tokens.keys, tokens.gaps
        following = i + 1
        while following < len(keys) and keys[following] in _CLOSERS and gaps[following] == Gap.NONE:
            following += 1
        if i == 0 or following == len(keys) or keys[following] in ",;:":
            return None
        if keys[following] in _STOPS:
            return following if keys[following] in self.queries and gaps[following] else None
        return following if self._ends_a_sentence(tokens, i, following) else None

    def _ends_a_sentence(self, tokens: Tokens, i: int, following: int) -> bool:
        """Of the stop at `i`, where the token `following` it is no punctuation."""
        keys, gaps = tokens.keys, tokens.gaps
        before, word = keys[i - 1], tokens.words[following]
        if keys[i] in self.queries and (gaps[i] or not before.isalnum()) and before != ")":
            return False
        if gaps[following] == Gap.NONE and not (len(word) > 1 and word.isalpha() and len(before) > 2):
            # "1.000" and "i.v." hold together; "vómitos.No" and "2019.No" do not.
            return len(word) > 1 and word.istitle() and before not in self.titles
        return keys[i] != "." or gaps[i] != Gap.NONE or not self._only_abbreviates(tokens, i, following)

    def _only_abbreviates(self, tokens: Tokens, i: int, following: int) -> bool:
        """Whether the full stop at `i` belongs to the title, list marker or abbreviation that it touches."""
        before, word = tokens.keys[i - 1], tokens.words[following]
        if before in self.titles or (tokens.gaps[i - 1] >= Gap.SENTENCE and marker_length(tokens, i - 1)):
            return True
        if before in self.abbreviations or (len(before) == 1 and before.isalpha()):
            shouted = word.isupper() and tokens.words[i - 1].isupper()
            opens = word[0].isupper() and not shouted and tokens.keys[following] not in self.continuations
            return tokens.gaps[following] < Gap.WRAP and not opens
        return False


def marker_length(tokens: Tokens, i: int) -> int:
    """How many tokens from `i` make a list marker ("-", "2.", "b)"); 0 if none."""
    keys, starts, ends = tokens.keys, tokens.starts, tokens.ends
    if keys[i] in BULLETS:
        return 1
    if i + 2 < len(keys) and len(keys[i]) <= (2 if keys[i].isdigit() else 1) and keys[i].isalnum():
        glued_number = keys[i + 2].isdigit() and starts[i + 2] == ends[i + 1]
        if keys[i + 1] in (".", ")") and not glued_number and (keys[i].isdigit() or tokens.words[i].islower()):
            return 2
    return 0


def heading_length(tokens: Tokens, i: int) -> int:
    """How many tokens from `i` come before a colon that is close by on the same line; 0 if none is."""
    for length in range(1, min(7, len(tokens) - i)):
        if tokens.gaps[i + length] >= Gap.WRAP:
            break
        if tokens.keys[i + length] == ":":
            return 0 if tokens.keys[i + length - 1].isdigit() else length
    return 0
