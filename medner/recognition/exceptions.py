"""Apply the exceptions, the user's and then the shipped ones."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from medner.coding.terminology.loose import Loosener
from medner.document import Entity, Reason
from medner.draft import Draft
from medner.labels import SYMPTOM
from medner.rules.phrases import expand, keys_of
from medner.rules.schema import ANY_PHRASE, NO_ENTITY, ExceptionRule, RuleBook
from medner.text.phrase_table import PhraseTable
from medner.text.phrases import PhraseMatcher
from medner.text.spans import SpanIndex


class _Compiled(NamedTuple):
    order: int
    rule: ExceptionRule
    labels: list[str]
    after: PhraseTable[bool] | None  # in stems
    after_labels: list[str]


class _Surroundings:
    """A draft's entities as they were before any exception applied."""

    def __init__(self, draft: Draft, stems: list[str]) -> None:
        self.tokens, self.stems, self._entities = draft.tokens, stems, draft.doc.entities

    @cached_property
    def index(self) -> SpanIndex:
        return SpanIndex(entity for entity in self._entities if entity.label != SYMPTOM)

    def labels_before(self, first: int) -> set[str]:
        before = self.index.overlapping(*self.tokens.offsets(first - 1, first)) if first else []
        return {entity.label for entity in before} or {NO_ENTITY}


class Exceptions:
    """Relabel, remove or add the entities that exceptions name.

    A whole phrase goes before a first or last word, and that before any phrase. Among equals, the first rule decides.

    >>> from medner import annotate
    >>> annotate("Paciente normotenso y eupneico.").labelled("DISO")
    []
    """

    def __init__(self, book: RuleBook, loosen: Loosener) -> None:
        self._stem = loosen.stem
        self._rules: defaultdict[str, list[_Compiled]] = defaultdict(list)
        self._labels: set[str] = set()
        self._any_label = any(not rule.labels for rule in book.exceptions)
        for order, rule in enumerate(book.exceptions):
            leads = (" ".join(self._stems(key.split())) for key in keys_of(rule.after, book.lists))
            after = PhraseTable(dict.fromkeys(leads, True)) if rule.after else None
            labels = expand(rule.labels, book.lists)
            compiled = _Compiled(order, rule, labels, after, expand(rule.after_labels, book.lists))
            self._labels.update(labels)
            for key in keys_of(rule.phrases, book.lists):
                self._rules[" ".join(self._stems(key.split()))].append(compiled)
        self._adding = PhraseMatcher(
            {key: key for key, rules in self._rules.items() if any(NO_ENTITY in r.labels for r in rules)}
        )

    def _stems(self, keys: list[str]) -> list[str]:
        return list(map(self._stem, keys))

    def __call__(self, draft: Draft) -> None:
        doc, around = draft.doc, _Surroundings(draft, self._stems(draft.tokens.keys))
        entities = [*doc.entities, *self._unmarked(draft, around)]
        concerned = (entity for entity in entities if self._any_label or entity.label in self._labels)
        decided = [(entity, rule) for entity in concerned if (rule := self._fitting(around, entity))]
        if not decided:
            return
        for entity, rule in decided:
            entity.label, entity.why["entity"] = rule.becomes, Reason("exception", rule.id)
        kept: dict[object, Entity] = {}
        for entity in entities:
            if entity.label != NO_ENTITY:
                kept.setdefault((entity.label, entity.fragments), entity)
        doc.entities = list(kept.values())
        doc.settle()

    def _unmarked(self, draft: Draft, around: _Surroundings) -> Iterator[Entity]:
        """The phrases that an exception would add, where nothing was found."""
        if NO_ENTITY in self._labels:
            for first, stop, _ in self._adding.find(around.stems):
                span = draft.tokens.offsets(first, stop)
                if not around.index.overlapping(*span):
                    yield draft.doc.entity(NO_ENTITY, [span])

    def _fitting(self, around: _Surroundings, entity: Entity) -> ExceptionRule | None:
        first, stop = around.tokens.covering(entity.start, entity.end)
        for _, rule, labels, after, after_labels in self._naming(around.stems[first:stop]):
            if entity.label not in labels and (labels or entity.label == NO_ENTITY):
                continue
            if after and not after.before(around.stems, first):
                continue
            if not after_labels or not around.labels_before(first).isdisjoint(after_labels):
                return rule
        return None

    def _naming(self, stems: list[str]) -> list[_Compiled]:
        rules = self._rules
        by_word = [*rules.get(f"{ANY_PHRASE} {stems[-1]}", ()), *rules.get(f"{stems[0]} {ANY_PHRASE}", ())]
        by_word.sort(key=lambda compiled: compiled.order)
        return [*rules.get(" ".join(stems), ()), *by_word, *rules.get(ANY_PHRASE, ())]
