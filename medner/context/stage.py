"""Decide whether each finding is true, when, and whose."""

from collections import defaultdict
from itertools import chain

from medner.context import sources
from medner.context.agreement import CONTEXT_ATTRIBUTES, make_agree
from medner.context.arbiter import Proposal, decide
from medner.context.cues import CueFinder
from medner.context.scene import ContextVocabulary, Scene
from medner.context.sentences import SentenceRules
from medner.document import Entity
from medner.draft import Draft
from medner.labels import INCIDENTAL
from medner.rules.phrases import expand
from medner.rules.schema import UNMARKED, RuleBook


class Context:
    """Set `Assertion`, `Status` and `Subject`. Forms, cues, sections and the model propose; the arbiter decides.

    `policy` "model" or "rules" silences the other side.

    >>> from medner import load
    >>> [entity.attributes for entity in load(model="none")("Madre con asma. Niega fiebre.").labelled("DISO")]
    [{'Subject': 'Family_member'}, {'Assertion': 'Negated'}]
    """

    def __init__(self, book: RuleBook, policy: str) -> None:
        self.cues = CueFinder(book)
        self._vocabulary, self._policy = ContextVocabulary(book), policy
        self._sentences = SentenceRules(book.sentences)
        self._labels = {
            rule: frozenset(expand(rule.labels, book.lists)) for rule in book.headings if rule.marks != "nothing"
        }

    def __call__(self, draft: Draft) -> None:
        doc = draft.doc
        for entity in doc.entities if doc.sections else ():
            section = doc.section_at(entity.start)
            entity.section = section.label if section else None
        if self._policy == "rules":
            _forget_the_model(draft)
        if self._policy != "model":
            heard = self._proposals(draft)
            for decision in [*map(decide, heard.values()), *self._sentences.decisions(draft, heard)]:
                _record(draft, decision)
        make_agree(draft)
        doc.settle()

    def _proposals(self, draft: Draft) -> dict[tuple[Entity, str], list[Proposal]]:
        """By entity and attribute. Where no rule speaks, there is nothing to decide."""
        scene = Scene.of(draft.tokens, draft.doc.entities, self._vocabulary)
        self.cues.place(scene)
        proposals: defaultdict[tuple[Entity, str], list[Proposal]] = defaultdict(list)
        for proposal in chain(
            sources.from_forms(scene),
            sources.from_cues(draft, scene),
            sources.from_sections(draft, scene, self._labels),
            sources.from_boundaries(draft, scene),
            sources.from_absent_relatives(draft, scene),
        ):
            proposals[proposal.entity, proposal.attribute].append(proposal)
        for proposal in sources.from_mentions(draft, list(proposals)):
            proposals[proposal.entity, proposal.attribute].append(proposal)
        return proposals


def _forget_the_model(draft: Draft) -> None:
    for entity in draft.judged:
        for name in CONTEXT_ATTRIBUTES:
            entity.attributes.pop(name, None)
            entity.why.pop(name, None)
    draft.judged.clear()


def _record(draft: Draft, decision: Proposal) -> None:
    entity, attribute = decision.entity, decision.attribute
    if decision.mark is None or decision.mark in UNMARKED:
        entity.attributes.pop(attribute, None)
    elif attribute != INCIDENTAL:  # a later stage sets that field, from the reason
        entity.attributes[attribute] = decision.mark
    if decision.reason:
        entity.why[attribute] = decision.reason
    if attribute == "Assertion" and decision.is_by_rule:
        draft.ruled.add(entity)
