"""Decide a mention's codes, or decline."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from medner.coding.codebook.suggestions import Suggestions
from medner.coding.linking.candidates import MatchKind, Retriever
from medner.coding.linking.crossmaps import CrossMapper
from medner.coding.linking.ranking import CONTEXT, describe, fits, logit, probability
from medner.coding.terminology.building import LONGEST_TERM
from medner.document import Concept
from medner.labels import SYMPTOM
from medner.text.keys import phrase_key

_CERTAIN = 20.0  # as a logit
_OWN_NAME = 0.15  # the share of a concept's mentions from which a term is a name of its own


class _Scored(NamedTuple):
    logit: float
    concept: Concept
    acceptable: bool


@dataclass(frozen=True)
class Link:
    """A mention's candidates, best first. `accepted` says whether the best is sure enough to use unreviewed."""

    text: str
    concepts: list[Concept]
    accepted: bool

    def to_dict(self) -> dict[str, Any]:
        concepts = [{"system": c.system, "code": c.code, "name": c.name, "score": c.score} for c in self.concepts]
        return {"text": self.text, "concepts": concepts, "accepted": self.accepted}


def scaled(concept: Concept, chance: float) -> Concept:
    """A concept that was reached by way of another, which had this chance."""
    return Concept(concept.system, concept.code, concept.name, round(concept.score * chance, 3), concept.type)


class Linker:
    """Call it with a mention, or `pipe` many through it.

    `ranker` has the `weights` and the `threshold`. The `codebooks` come with the shipped lexicon.
    """

    def __init__(
        self,
        retrievers: Sequence[Retriever],
        ranker: Mapping[str, Any],
        mapper: CrossMapper,
        codebooks: Suggestions | None = None,
    ) -> None:
        self._codebooks = codebooks
        self._retrievers, self._ranker, self._mapper = retrievers, ranker, mapper
        self._scored = lru_cache(maxsize=1 << 15)(self._score)
        self.settled = lru_cache(maxsize=1 << 15)(self._settled)
        self.of_name = lru_cache(maxsize=1 << 15)(self._of_name)

    def __call__(self, mention: str, label: str | None = None, top: int = 5) -> Link:
        if not isinstance(mention, str):
            raise TypeError(f"the mention must be a str, not {type(mention).__name__}")
        scored = [
            item for retriever in self._retrievers for item in self._scored(retriever, mention.strip(), label, True)
        ]
        if not any(map(self._accepts, scored)):
            scored += self._by_plain_name(mention.strip(), label)
        ranked: dict[tuple[str, str], tuple[Concept, bool]] = {}
        for item in sorted(scored, key=lambda item: -item.logit)[: 4 * top]:
            for concept in self._mapper.chosen(item.concept):
                ranked.setdefault((concept.system, concept.code), (concept, self._accepts(item)))
        suggested = self._suggested(mention.strip(), label)
        for concept, accepted in suggested:
            ranked.setdefault((concept.system, concept.code), (concept, accepted))
        best = sorted(ranked.values(), key=lambda pair: -pair[0].score) if suggested else list(ranked.values())
        best = best[:top]
        return Link(mention, [concept for concept, _ in best], bool(best) and best[0][1])

    def _by_plain_name(self, mention: str, label: str | None) -> list[_Scored]:
        """A lay name or a short form that the written lists know, and the stores do not."""
        fitting = self._codebooks and len(mention) <= LONGEST_TERM and label in (None, "DISO", SYMPTOM)
        plain = self._codebooks.plain_name(mention) if self._codebooks and fitting else None
        found = self._of_exact_name(plain.name, label) if plain else []
        return [_Scored(_CERTAIN, scaled(concept, plain.score), True) for concept in found if plain]

    def _of_exact_name(self, name: str, label: str | None) -> list[Concept]:
        equivalent = self._codebooks.equivalent(name) if self._codebooks else None
        return self.accepted(name, label) or ([equivalent] if equivalent else [])

    def _suggested(self, mention: str, label: str | None) -> list[tuple[Concept, bool]]:
        found = self._codebooks.candidates(mention, label) if self._codebooks and len(mention) <= LONGEST_TERM else ()
        return sorted(found, key=lambda pair: -pair[0].score)

    def _is_bare(self, mention: str) -> bool:
        return self._codebooks is not None and self._codebooks.is_bare(mention)

    def pipe(self, mentions: Iterable[str], label: str | None = None, top: int = 5) -> Iterator[Link]:
        return (self(mention, label, top) for mention in mentions)

    def accepted(self, mention: str, label: str | None, elsewhere: Container[str] = ()) -> list[Concept]:
        """An entity's codes: for each system, those of the first lexicon that is sure of any.

        `elsewhere` holds the codes that the document names by other terms.
        """
        concepts: list[Concept] = []
        for retriever in self._retrievers:
            scored = self._scored(retriever, mention, label, False)
            if elsewhere and len(scored) > 1:
                scored = sorted((self._in_context(item, elsewhere) for item in scored), key=lambda item: -item.logit)
            settled = {concept.system for concept in concepts}
            concepts += [item.concept for item in scored if self._accepts(item) and item.concept.system not in settled]
        return concepts

    def _of_name(self, name: str, label: str) -> list[Concept]:
        """The codes of a concept's plain name, or else of that name without its modifiers."""
        found = self._of_exact_name(name, label)
        return found or (self._of_exact_name(self._codebooks.unmodified(name), label) if self._codebooks else [])

    def of_short_form(self, short: str, expansion: str, label: str) -> list[Concept]:
        """A short form's own codes, where its expansion could have them too."""
        possible = {item.concept.code for r in self._retrievers for item in self._scored(r, expansion, label, False)}
        return [concept for concept in self.accepted(short, label) if concept.code in possible] if possible else []

    def _settled(self, mention: str, label: str) -> list[Concept] | None:
        """A mention's codes, or None if it has several meanings, among which its document may decide."""
        senses = max([len(self._scored(retriever, mention, label, False)) for retriever in self._retrievers], default=0)
        return [] if senses == 0 else self.accepted(mention, label) if senses == 1 else None

    def check_systems(self, others: Iterable[str] = ()) -> None:
        """Refuse a system that was asked for, if it is in no store and not among the `others`."""
        self._mapper.check(others)

    def shown(self, coded: list[Concept]) -> list[Concept]:
        """Those of a coder's codes that were asked for, with their equals in the warehouse's vocabularies."""
        return self._mapper.with_omop(coded)

    def mapped(self, concepts: list[Concept]) -> list[Concept]:
        return self._mapper.completed(concepts)

    def _accepts(self, item: _Scored) -> bool:
        return item.acceptable and item.concept.score >= self._ranker["threshold"]

    def _in_context(self, item: _Scored, elsewhere: Container[str]) -> _Scored:
        if item.concept.code not in elsewhere or self._accepts(item):
            return item
        raised = item.logit + self._ranker["weights"][CONTEXT]
        return _Scored(raised, replace(item.concept, score=probability(raised)), item.acceptable)

    def _score(self, retriever: Retriever, mention: str, label: str | None, wide: bool) -> list[_Scored]:
        """One store's concepts for a mention, best first."""
        search = retriever.wide if wide else retriever.close
        if len(mention) > LONGEST_TERM or not (found := search(mention)):
            return []
        store, key, weights = retriever.store, phrase_key(mention), self._ranker["weights"]
        scored = []
        for (hit, step, *_), features in describe(key, label, found, store.loosen):
            # The user's own term means what the user says, even if that is two things.
            vouched = step is MatchKind.EXACT and store.meta.get("recognise") and fits(label, hit)
            score = _CERTAIN if vouched else logit(features, weights)
            # Drug names are too alike to accept a near miss, and so is a term that says more than the mention.
            risky = step is MatchKind.SIMILAR and (
                "CHEM" in hit.labels or label == "CHEM" or not features["says_no_more"]
            )
            # Annotators coded a head word by its context, which says nothing of the next text.
            risky = risky or (0 < hit.uses < _OWN_NAME * hit.concept_uses and self._is_bare(mention))
            scored.append(
                _Scored(score, Concept(hit.system, hit.code, hit.name, probability(score), hit.type), not risky)
            )
        return sorted(scored, key=lambda item: (-item.logit, item.concept.code))
