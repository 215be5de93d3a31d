"""What the rule behind an entity's assertion means by it."""

from medner.document import Entity
from medner.rules.schema import Cue, Heading, RuleBook, SentenceRule


class CueMeanings:
    """Contraindicated and Negated each stand for several things: "allergy", "avoided", "stopped"."""

    def __init__(self, book: RuleBook) -> None:
        rules: list[Cue | Heading | SentenceRule] = [*book.cues, *book.headings, *book.sentences]
        self._rules = {rule.id: rule for rule in rules if rule.means}

    def rule_of(self, entity: Entity) -> Cue | Heading | SentenceRule | None:
        why = entity.why.get("Assertion")
        return self._rules.get(why.rule or "") if why else None

    def of(self, entity: Entity) -> str | None:
        """None too where the cue is itself denied, as in "no alergia a penicilina"."""
        rule = self.rule_of(entity)
        return rule.means if rule and rule.marks == entity.attributes.get("Assertion") else None
