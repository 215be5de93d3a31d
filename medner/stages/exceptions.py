"""Apply users' exceptions."""

from collections import defaultdict

from medner.document import Reason
from medner.grammar.phrases import expand, keys_of
from medner.grammar.rules import RuleBook
from medner.pipeline import Draft
from medner.text.keys import phrase_key

_REMOVED = "none"


class Exceptions:
    """Relabel or remove each entity that is exactly an exception's phrase."""

    def __init__(self, book: RuleBook) -> None:
        self._rules = defaultdict(list)
        for rule in book.exemptions:
            for key in keys_of(rule.phrases, book.lists):
                self._rules[key].append((rule, expand(rule.labels, book.lists)))

    def __call__(self, draft: Draft) -> None:
        kept = {}
        for entity in draft.doc.entities:
            for rule, labels in self._rules.get(phrase_key(entity.text), ()):
                if not labels or entity.label in labels:
                    entity.label, entity.why["entity"] = rule.becomes, Reason("exception", rule.id)
                    break
            if entity.label != _REMOVED:
                kept.setdefault((entity.label, entity.fragments), entity)
        draft.doc.entities = list(kept.values())
        draft.doc.settle()
