"""Find times, doses, forms and routes by rule."""

from dataclasses import dataclass

from medner.document import Reason
from medner.draft import Draft, ProposedEntity
from medner.rules.patterns import PatternEngine
from medner.rules.schema import Pattern


@dataclass(frozen=True)
class PatternMatches:
    """Propose every match of these rules, longest first.

    >>> from medner import load
    >>> load(model="none")("Cada 8 horas.").entities
    [Entity(Frequency 0:12 'Cada 8 horas')]
    """

    engine: PatternEngine
    rules: frozenset[Pattern]

    def __call__(self, draft: Draft) -> None:
        for first, stop, rule, _ in self.engine.find(draft.tokens, self.rules):
            why = dict.fromkeys(["entity", *rule.attributes], Reason("pattern", rule.id))
            entity = draft.doc.entity(
                rule.label, [draft.tokens.offsets(first, stop)], why=why, attributes=dict(rule.attributes)
            )
            draft.patterns.append(ProposedEntity(entity, rule.trust))
