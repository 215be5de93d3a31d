"""Find a lexicon's terms."""

from dataclasses import dataclass

from medner.coding.terminology.store import Spelling
from medner.document import Reason
from medner.draft import Draft, ProposedEntity
from medner.rules.schema import Trust
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Gap


@dataclass(frozen=True)
class TermMatches:
    """Propose every match, nested ones too, once for each label that the term has.

    Case and accents do not matter, except that a short term in capitals ("ELA", "SE")
    matches only capitals.

    >>> from medner import load
    >>> [entity.why["entity"] for entity in load(model="none")("NEUMONIA.").labelled("DISO")]
    [Reason(stage='lexicon', rule='default', cue=None)]
    """

    name: str
    matcher: PhraseMatcher[list[Spelling]]
    trust: Trust
    only_items: bool = False  # a match must be all of a line, or of a table's first cell

    def __call__(self, draft: Draft) -> None:
        tokens, why = draft.tokens, Reason("lexicon", self.name)
        for first, stop, spellings in self.matcher.find(tokens.keys):
            if (self.only_items and not _is_an_item(draft, first, stop)) or tokens.crosses_sentences(first, stop):
                continue
            capitals = "".join(tokens.words[first:stop]).isupper()
            for label, needs_capitals, reliability in spellings:
                if capitals or not needs_capitals:
                    entity = draft.doc.entity(
                        label, [tokens.offsets(first, stop)], score=reliability, why={"entity": why}
                    )
                    draft.terms.append(ProposedEntity(entity, self.trust))


def _is_an_item(draft: Draft, first: int, stop: int) -> bool:
    tokens = draft.tokens
    return tokens.gaps[first] >= Gap.LINE and (
        stop == len(tokens)
        or tokens.gaps[stop] >= Gap.LINE
        or "\t" in draft.doc.text[tokens.ends[stop - 1] : tokens.starts[stop]]
    )
