"""Match rules against a sentence's triples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from medner.behaviour.rules import ANY, DOSE, DRUG, EFFECT, NEW, VERB, BehaviourRule, Pattern, Rules
from medner.behaviour.triples import ParsedWord
from medner.document import Entity
from medner.labels import SYMPTOM
from medner.text.spans import SpanIndex

_LABELS = {EFFECT: ("DISO", SYMPTOM, "Observation", "PHYS"), DOSE: ("Dose",)}  # the likeliest first
_DEEPEST_HOLDER = 2  # "dos pastillas de 50 mg de sertralina"

Bound = dict[str, ParsedWord]


class VerbMatch(NamedTuple):
    rule: BehaviourRule
    words: Bound
    slots: dict[str, list[Entity]]


class Matcher:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._by_verb: defaultdict[str, list[BehaviourRule]] = defaultdict(list)
        for rule in rules.rules:
            for verb in rule.verbs:
                self._by_verb[verb].append(rule)

    def has_verb(self, keys: Sequence[str]) -> bool:
        return not self._by_verb.keys().isdisjoint(keys)

    def __call__(self, words: list[ParsedWord], index: SpanIndex) -> Iterator[VerbMatch]:
        """For each verb, the first rule that fits. A verb that a rule has used does not start another."""
        self._add_unspoken(words)
        used: set[ParsedWord] = set()
        for word in words:
            matches = (self._match(rule, word, index) for rule in self._by_verb.get(word.key, ()))
            if word not in used and (match := next(filter(None, matches), None)):
                used.update(match.words.values())
                yield match

    def _add_unspoken(self, words: list[ParsedWord]) -> None:
        """Add the links that a reader fills in: a shared subject, a relative's noun, and the one drug that "it" or
        a missing subject can be."""
        rules = self._rules
        earlier: dict[str, ParsedWord] = {}
        for word in words:
            if word.drug:
                earlier[word.drug.text.casefold()] = word
            elif "subj" in word.role and "NOUN" in word.features and not rules.person(word.key):
                earlier[word.key] = word  # another thing that "it" could be
            if word.head:
                self._link_from_head(word, word.head)
            if len(earlier) == 1 and not word.drug and (only := next(iter(earlier.values()))).drug:
                self._link_to_the_drug(word, only)

    def _link_from_head(self, word: ParsedWord, head: ParsedWord) -> None:
        rules = self._rules
        if "clause" in word.role and head.drug:
            word.links += [(role, head) for role, below in word.links if below.key in rules["relative_pronoun"]]
        if word.role & {"conj", "comp"} and not word.below("subj"):
            shared = [subject for subject in head.below("subj") if subject.drug or subject.key in rules["it"]]
            word.links += [(frozenset({"subj"}), subject) for subject in shared]

    def _link_to_the_drug(self, word: ParsedWord, drug: ParsedWord) -> None:
        rules, subjects = self._rules, word.below("subj")
        if all(subject.key in rules["it"] for subject in subjects) and (subjects or rules.omits_subjects):
            word.links.append((frozenset({"it_subj"}), drug))
        if any(thing.key in rules["it"] for thing in word.below("obj")) or rules.forms["it"].search(word.key):
            word.links.append((frozenset({"it_obj"}), drug))

    def _match(self, rule: BehaviourRule, verb: ParsedWord, index: SpanIndex) -> VerbMatch | None:
        for pattern in rule.when:
            for bound in self._solutions(pattern, {VERB: verb}, index):
                if any(next(self._solutions(veto, bound, index), None) for veto in rule.unless):
                    continue
                for more in rule.also:
                    bound = next(self._solutions(more, bound, index), bound)
                slots = {name: found for name, word in bound.items() if (found := self._entities(name, word, index))}
                return VerbMatch(rule, bound, slots)
        return None

    def _solutions(self, pattern: Pattern, bound: Bound, index: SpanIndex) -> Iterator[Bound]:
        """Each triple must have one end that an earlier one, or the verb, has settled."""
        if not pattern:
            yield bound
            return
        head, links, dependent = pattern[0]
        if head in bound:
            name, options = dependent, bound[head].below(*links)
        elif below := bound.get(dependent):
            name, options = head, [below.head] if below.head and not below.role.isdisjoint(links) else []
        else:
            return
        for word in options:
            if name in bound:
                fits = bound[name] is word
            else:
                fits = word not in bound.values() and self._fits(name, word, index)
            if fits:
                yield from self._solutions(pattern[1:], bound | {name: word}, index)

    def _fits(self, name: str, word: ParsedWord, index: SpanIndex) -> bool:
        if name in (DRUG, NEW, *_LABELS):
            return bool(self._entities(name, word, index))
        return name == ANY or word.key in self._rules.keys(name)

    def _entities(self, slot: str, word: ParsedWord, index: SpanIndex) -> list[Entity]:
        found = []
        for item in word.with_conjuncts():
            if item is not word and item.below("arg"):
                continue  # a clause that the parser took for an item of the list
            if slot in (DRUG, NEW):
                here = self._drugs(item, _DEEPEST_HOLDER)
            else:
                labels = _LABELS.get(slot, ()) if not item.drug else ()
                near = [entity for entity in index.overlapping(item.start, item.end) if entity.label in labels]
                here = sorted(near, key=lambda entity: (labels.index(entity.label), entity.start - entity.end))[:1]
            if item is word and not here:
                return []
            found += here
        return list(dict.fromkeys(found))

    def _drugs(self, word: ParsedWord, depth: int) -> list[Entity]:
        """The drug that a word is, or that it holds, as in "my sertraline dose"."""
        if word.drug or not depth or word.key not in self._rules["holder"]:
            return [word.drug] if word.drug else []
        held = (item for below in word.below("mod", *self._rules["holder_of"]) for item in below.with_conjuncts())
        return [drug for item in held for drug in self._drugs(item, depth - 1)]
