"""Find what patients do and experience."""

import unicodedata
from collections.abc import Iterator, Mapping

from medner.behaviour.matching import Matcher, VerbMatch
from medner.behaviour.rules import ACTIONS, DOSE, DRUG, EFFECT, EXPERIENCES, NEW, VERB, Rules
from medner.behaviour.stance import ATTRIBUTES, Stance
from medner.behaviour.triples import ParsedWord, Parser, Piece
from medner.document import Document, Entity, Reason, Relation
from medner.draft import Draft, Inventory
from medner.facts.behaviour import ACTION, BEHAVIOUR, HAS_DOSE, HAS_DRUG, HAS_EFFECT, HAS_NEW_DRUG
from medner.labels import CUES
from medner.recognition.neural.windows import Window, windows
from medner.text.spans import SpanIndex
from medner.text.tokens import Gap, Tokens

_SLOTS = {DRUG: HAS_DRUG, NEW: HAS_NEW_DRUG, EFFECT: HAS_EFFECT, DOSE: HAS_DOSE}
_BETWEEN = {"Causes": "Causes", "Helps": "Used_for", "Fails": "Used_for"}  # the scheme's own, from drug to effect

OUTPUT = Inventory(
    frozenset({BEHAVIOUR}),
    {name: frozenset(values) for name, values in {**ATTRIBUTES, ACTION: ACTIONS + EXPERIENCES}.items()},
    frozenset({*_SLOTS.values(), *_BETWEEN.values()}),
)


class Behaviour:
    """Add a `Behaviour` entity on each verb that a rule matches, with relations to its drugs and effects.

    Only a sentence that has both a drug and one of the rules' verbs is parsed.

    With spaCy's Spanish model installed:

    >>> from medner import load
    >>> doc = load(behaviour="spacy:es_core_news_md")("He dejado el omeprazol.")  # doctest: +SKIP
    >>> [(row["action"], row["drug"]) for row in doc.records["behaviour"]]  # doctest: +SKIP
    [('Stop', 'omeprazol')]
    """

    def __init__(self, rules: Rules, parse: Parser) -> None:
        self._rules, self._parse, self._match = rules, parse, Matcher(rules)

    def __call__(self, draft: Draft) -> None:
        doc, tokens = draft.doc, draft.tokens
        drugs = self._drugs(doc, tokens)
        wanted = [
            window
            for window in windows(tokens, size=0)
            if any(i in drugs for i in range(window.first, window.stop))
            and self._match.has_verb(tokens.keys[window.first : window.stop])
        ]
        index, known = SpanIndex(doc.entities), {(r.label, r.head, r.tail) for r in doc.relations}
        kept_on: dict[Entity, Reason] = {}
        parses = self._parse([list(self._pieces(tokens, window, drugs)) for window in wanted])
        for window, words in zip(wanted, parses, strict=True):
            start, end = tokens.offsets(window.own_first, window.own_stop)
            for match in self._match(words, index):
                if start <= match.words[VERB].start < end:
                    doc.entities.append(event := self._event(doc, words, match))
                    links = [link for link in _links(event, match) if link not in known]
                    known.update(links)
                    doc.relations += [Relation(*link) for link in links]
                    kept_on.update(_not_stopped(event, match))
        for drug, why in kept_on.items():
            del drug.attributes["Assertion"]
            drug.why["Assertion"] = why
        doc.relations = [r for r in doc.relations if not (r.label == CUES["Negated"][1] and r.tail in kept_on)]
        doc.settle()

    def _drugs(self, doc: Document, tokens: Tokens) -> dict[int, Entity]:
        """The outermost, by first token. CHEM also covers what a laboratory measures, which goes up and down too."""
        drugs, reached = {}, 0
        for entity in doc.labelled("CHEM"):
            first, stop = tokens.covering(entity.start, entity.end)
            if first >= reached and "".join(tokens.keys[first:stop]) not in self._rules["not_drug"]:
                drugs[first], reached = entity, stop
        return drugs

    def _pieces(self, tokens: Tokens, window: Window, drugs: Mapping[int, Entity]) -> Iterator[Piece]:
        """A parser trained on news misreads drug names and capitals, so it gets a common noun and lower case."""
        reached = 0
        for i in range(window.first, window.stop):
            start, end = tokens.offsets(i, i + 1)
            if start < reached:
                continue
            if i > window.first and tokens.gaps[i] != Gap.NONE:
                yield Piece(" ", start, start)
            word = unicodedata.normalize("NFKC", tokens.words[i]).replace("’", "'").encode(errors="replace").decode()
            if drug := drugs.get(i):
                word, end = self._rules.stand_in, drug.end
            elif word.isupper() and word != "I":
                word = word.lower()
            yield Piece(word[:1].upper() + word[1:] if i == window.first else word, start, end, drug)
            reached = end

    def _event(self, doc: Document, words: list[ParsedWord], match: VerbMatch) -> Entity:
        rule, verb = match.rule, match.words[VERB]
        marks = Stance(self._rules, words, match).attributes()
        action = rule.action, verb
        if rule.denied and marks.get("Assertion", ("",))[0] == "Negated":
            action = rule.denied, marks.pop("Assertion")[1]
        marks = {ACTION: action} | marks
        why = {name: Reason("behaviour", rule.id, (cue.start, cue.end)) for name, (_, cue) in marks.items()}
        return doc.entity(
            BEHAVIOUR,
            [(verb.start, verb.end)],
            attributes={name: value for name, (value, _) in marks.items()},
            why={"entity": Reason("behaviour", rule.id)} | why,
        )


def _not_stopped(event: Entity, match: VerbMatch) -> Iterator[tuple[Entity, Reason]]:
    """The drugs that were negated for the very verb that is itself denied, as in "no he dejado el omeprazol"."""
    if (event.attributes[ACTION], event.attributes.get("Assertion")) == ("Stop", "Negated"):
        for drug in match.slots[DRUG]:
            cue = drug.why["Assertion"].cue if drug.attributes.get("Assertion") == "Negated" else None
            if cue and cue[0] < event.end and event.start < cue[1]:
                yield drug, event.why["Assertion"]


def _links(event: Entity, match: VerbMatch) -> Iterator[tuple[str, Entity, Entity]]:
    yield from ((_SLOTS[slot], event, entity) for slot, entities in match.slots.items() for entity in entities)
    if (label := _BETWEEN.get(event.attributes[ACTION])) and event.attributes.keys().isdisjoint(
        {"Assertion", "Status"}
    ):
        yield from ((label, drug, effect) for drug in match.slots[DRUG] for effect in match.slots.get(EFFECT, ()))
