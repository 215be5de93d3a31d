"""A sentence as dependency triples, in link names that spaCy's English and Universal Dependencies models share."""

from __future__ import annotations

import threading
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from medner.document import Entity
from medner.errors import MednerError, extra
from medner.text.keys import fold

if TYPE_CHECKING:
    from spacy.tokens import Token

_LINKS = {
    dependency: frozenset(names.split())
    for names, dependencies in {
        "subj arg": "nsubj nsubjpass",
        "obj arg": "obj dobj iobj dative expl attr oprd acomp obl",
        "comp": "xcomp ccomp csubj pcomp",
        "clause": "advcl acl relcl",
        "adv": "advmod neg prt npadvmod prep",
        "aux": "aux auxpass cop",
        "mod": "poss det compound amod nmod appos flat nummod",
        "mark": "mark cc case",
        "conj": "conj",
    }.items()
    for dependency in dependencies.split()
}


class Piece(NamedTuple):
    """What the parser reads for the characters from `start` to `end`."""

    text: str
    start: int
    end: int
    drug: Entity | None = None


@dataclass(eq=False)
class ParsedWord:
    place: int
    written: str  # in lower case, with its accents
    key: str
    start: int
    end: int
    features: frozenset[str]  # the part of speech, and "Tense=Past" and the like
    drug: Entity | None
    head: ParsedWord | None = field(default=None, repr=False)
    role: frozenset[str] = frozenset()  # the names of the link from its head
    links: list[tuple[frozenset[str], ParsedWord]] = field(default_factory=list, repr=False)

    def below(self, *names: str) -> list[ParsedWord]:
        return [word for role, word in self.links if not role.isdisjoint(names)]

    def earlier_heads(self) -> Iterator[ParsedWord]:
        above = self.head
        while above:
            if above.place < self.place:
                yield above
            above = above.head

    def with_conjuncts(self) -> list[ParsedWord]:
        found = [self]
        for word in found:
            found += word.below("conj")
        return found


class Parser:
    """`choice` is "spacy:MODEL"."""

    def __init__(self, choice: str, lang: str) -> None:
        library, _, model = choice.partition(":")
        if library != "spacy" or not model:
            raise MednerError('behaviour must name a parser, as "spacy:MODEL"')
        with extra("spacy", "the behaviour stage"):
            import spacy
        try:
            self._nlp = spacy.load(model, exclude=["ner", "lemmatizer"])
        except OSError:
            raise MednerError(
                f"there is no spaCy model {model}; get it with: python -m spacy download {model}"
            ) from None
        if self._nlp.lang != lang or not self._nlp.has_pipe("parser"):
            raise MednerError(f"the spaCy model {model} has no parser for {lang!r}")
        self.version = "{name} {version}".format_map(self._nlp.meta)
        self._lock = threading.Lock()

    def __call__(self, sentences: Sequence[Sequence[Piece]]) -> Iterator[list[ParsedWord]]:
        texts = ["".join(piece.text for piece in pieces) for pieces in sentences]
        with self._lock:
            parses = list(self._nlp.pipe(texts, batch_size=64))
        for pieces, parse in zip(sentences, parses, strict=True):
            piece_at = [piece for piece in pieces for _ in piece.text]
            words = [_word(token, piece_at[token.idx], piece_at[token.idx + len(token) - 1]) for token in parse]
            for token, word in zip(parse, words, strict=True):
                if token.head != token:
                    head, word.role = _link(token)
                    word.head = words[head.i]
                    word.head.links.append((word.role, word))
            yield words


def _word(token: Token, first: Piece, last: Piece) -> ParsedWord:
    written = unicodedata.normalize("NFC", token.lower_)
    features = frozenset([token.pos_, *token.morph])
    return ParsedWord(token.i, written, fold(written), first.start, last.end, features, first.drug)


def _link(token: Token) -> tuple[Token, frozenset[str]]:
    """A preposition names the link between the two words that it joins, whichever of them the parser hangs it on."""
    head, names = (
        token.head,
        [fold(child.text) for child in token.children if child.dep_ == "case" and child.i < token.i],
    )
    if token.dep_ in ("pobj", "pcomp"):
        while head.head != head and (head.dep_ in ("prep", "agent", "prt", "advmod", "dative", "pcomp") or not names):
            if names and head.pos_ == "VERB" and head.dep_ != "prep":
                break
            names.append(fold(head.text))
            head = head.head
    return head, frozenset(names) or _LINKS.get(token.dep_.partition(":")[0], frozenset())
