"""Rules that settle what one very sentence says of one of its mentions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from medner.context.arbiter import Proposal, Proposer
from medner.document import Document, Entity, Reason
from medner.draft import Draft
from medner.labels import CUE_LABELS, CUES
from medner.rules.schema import ATTRIBUTE_OF, UNMARKED, SentenceRule
from medner.text.keys import phrase_key

Wording = tuple[str, str, str]  # the keys of a sentence before a mention, of the mention, and after it


def wording(opening: str, mention: str, closing: str) -> Wording:
    return phrase_key(opening), phrase_key(mention), phrase_key(closing).rstrip(". ")


def parts_of_sentence(doc: Document, entity: Entity) -> tuple[str, str, str]:
    start, end = doc.sentence_of(entity)
    return doc.text[start : entity.start], entity.text, doc.text[entity.end : end]


class SentenceRules:
    """Such a rule knows only its own sentence. So it may always take a fact away, but affirms one only against that
    sentence's own words: never against a heading, a cue in another sentence, or a model that may have read either."""

    def __init__(self, rules: Sequence[SentenceRule]) -> None:
        self._rules: defaultdict[Wording, list[SentenceRule]] = defaultdict(list)
        for rule in reversed(rules):  # of two for one attribute, the first is recorded last
            self._rules[wording(rule.opening, rule.mention, rule.closing)].append(rule)
        self._mentions = {mention for _, mention, _ in self._rules}

    def decisions(self, draft: Draft, heard: Mapping[tuple[Entity, str], Sequence[Proposal]]) -> Iterator[Proposal]:
        """`heard` is what the other sources proposed."""
        doc = draft.doc
        for entity, rule in self._fitting(doc):
            attribute = ATTRIBUTE_OF[rule.marks]
            if (entity, attribute) in draft.stated:
                continue
            if not (
                _affirms(rule) and _is_marked_from_outside(doc, entity, attribute, heard.get((entity, attribute), ()))
            ):
                yield Proposal(entity, attribute, rule.marks, Proposer.SENTENCE, Reason("sentence", rule.id))

    def _fitting(self, doc: Document) -> Iterator[tuple[Entity, SentenceRule]]:
        for entity in doc.entities if self._rules else ():
            if entity.label not in CUE_LABELS and phrase_key(entity.text) in self._mentions:
                yield from ((entity, rule) for rule in self._rules.get(wording(*parts_of_sentence(doc, entity)), ()))


def _affirms(rule: SentenceRule) -> bool:
    return rule.marks in (*UNMARKED, "History_of") or (rule.marks, rule.means) == ("Contraindicated", "allergy")


def _is_marked_from_outside(doc: Document, entity: Entity, attribute: str, proposals: Sequence[Proposal]) -> bool:
    start, end = doc.sentence_of(entity)
    within = {cue.label for cue in doc.labelled(*CUE_LABELS) if start <= cue.start < end}
    explained = {None, *UNMARKED, *(mark for mark, (label, _) in CUES.items() if label in within)}
    for proposal in proposals:
        cue = proposal.reason.cue if proposal.reason else None
        if cue and start <= cue[0] < end:
            explained.add(proposal.mark)
        elif cue and proposal.mark not in (None, *UNMARKED):
            return True
    return not explained.issuperset([entity.attributes.get(attribute), *(proposal.mark for proposal in proposals)])
