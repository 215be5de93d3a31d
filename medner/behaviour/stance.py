"""Whether what a rule matched took place, to whom, and who says so."""

from collections.abc import Iterable, Iterator

from medner.behaviour.matching import VerbMatch
from medner.behaviour.rules import ACTIONS, CLINICIAN, DRUG, NEW, PATIENT, VERB, Rules
from medner.behaviour.triples import ParsedWord

UNSPECIFIED = "Unspecified"
ATTRIBUTES = {
    "Assertion": ("Hypothetical", "Speculated", "Negated"),  # the first that applies stands
    "Status": ("Future",),
    "Subject": ("Family_member", "Other", UNSPECIFIED),
    "Source": (CLINICIAN, "Family_member", "Other"),
}

Mark = tuple[str, ParsedWord]  # a value, and the word that shows it


class Stance:
    """The attributes of one match, each with its cue."""

    def __init__(self, rules: Rules, words: list[ParsedWord], match: VerbMatch) -> None:
        self._rules, self._words, self._match, self._verb = rules, words, match, match.words[VERB]
        self._chain = [self._verb]  # the verb, and each that it shares its subject and auxiliaries with
        while (last := self._chain[-1]).head and self._leans(last):
            self._chain.append(last.head)

    def attributes(self) -> dict[str, Mark]:
        marks = list(self._marks())
        denials = self._denials()
        marks += [("Negated", word) for word in denials[:1]]
        if len({word.head for word in denials}) > 1 and len(self._chain) > 1:
            marks.append(("Speculated", denials[0]))  # "I can't not take it"
        found: dict[str, Mark] = {}
        for name, values in ATTRIBUTES.items():
            if said := [mark for value in values for mark in marks if mark[0] == value]:
                found[name] = said[0]
        if source := self._source():
            found["Source"] = source
        if (subject := self._subject(source is not None))[0] != PATIENT:
            found["Subject"] = subject
        return found

    def _among(self, name: str, words: Iterable[ParsedWord]) -> list[ParsedWord]:
        return [word for word in words if word.key in self._rules[name]]

    def _has_form(self, name: str, word: ParsedWord) -> bool:
        return bool(self._rules.forms[name].search(word.written))

    def _helpers(self, verb: ParsedWord) -> list[ParsedWord]:
        """The small words around a verb: those under it, and those just before it, which a parser may misplace."""
        found = verb.below("aux", "adv", "mark", "arg", "mod")
        for word in reversed(self._words[: verb.place]):
            found.append(word)
            if word.key not in self._rules["before_verb"]:
                break
        return [word for word in found if word is verb or word not in self._match.words.values()]

    def _leans(self, verb: ParsedWord) -> bool:
        """Whether it has no tense of its own."""
        if any(word.key not in self._rules["infinitive_mark"] for word in verb.below("aux")):
            return False
        if self._has_form("finite", verb):
            return False
        untensed = bool(verb.features & {"VerbForm=Inf", "VerbForm=Ger", "Aspect=Prog"})
        shared = "conj" in verb.role and "VerbForm=Part" in verb.features
        spoken = any(word.head is verb for word in verb.below("subj"))
        return self._has_form("infinitive", verb) or ((untensed or shared) and not spoken)

    def _is_past_occasion(self, verb: ParsedWord) -> bool:
        """As in "after stopping it"."""
        marks = {*verb.role, *(word.key for word in [*self._helpers(verb), verb.head or verb])}
        return self._leans(verb) and not marks.isdisjoint(self._rules["after"])

    def _denials(self) -> list[ParsedWord]:
        found = []
        for verb in self._chain:
            helpers = self._helpers(verb)
            if not self._among("only", helpers):
                found += [word for word in self._among("not", helpers) if word.place < verb.place]
                if not verb.role.isdisjoint(self._rules["not"]):
                    found.append(verb)
            if self._is_past_occasion(verb) or "clause" in verb.role:
                break
        for name, word in self._match.words.items():
            if name != VERB:
                found += [
                    cue for cue in self._among("not", word.below("mod", "adv", "mark", "aux")) if cue.place < word.place
                ]
        return [word for word in dict.fromkeys(found) if word is self._verb or word not in self._match.words.values()]

    def _marks(self) -> Iterator[Mark]:
        if question := self._question():
            yield "Hypothetical", question
        for verb in self._chain:
            yield from self._own_marks(verb)
            if self._is_past_occasion(verb):
                return
            yield from self._governed_marks(verb)
        yield from (("Speculated", word) for word in self._among("think", self._verb.earlier_heads()))
        yield from (("Hypothetical", word) for word in self._among("wishing", self._words[: self._verb.place]))
        if self._is_order(self._chain[-1]):
            yield "Hypothetical", self._chain[-1]
        if (frame := self._frame()) and (
            self._among("not", self._helpers(frame)) or frame.key not in self._rules["say"] | self._rules["know"]
        ):
            yield "Speculated", frame

    def _own_marks(self, verb: ParsedWord) -> Iterator[Mark]:
        """From the verb's form, its auxiliaries and adverbs, and a condition that it depends on."""
        helpers, forms = self._helpers(verb), [verb, *verb.below("aux")]
        unreal = self._among("if", helpers) + self._among("modal", helpers)
        unreal += [word for clause in verb.below("clause") for word in self._among("if", self._helpers(clause))]
        unreal += [word for word in forms if self._has_form("unreal", word)]
        if self._has_form("wish", verb) and self._among("before_wish", helpers):
            unreal.append(verb)
        future = self._among("will", helpers) + [word for word in forms if self._has_form("future", word)]
        if not any(self._has_form("past", word) for word in forms):
            times = [word for time in verb.below("adv", "obj") for word in time.below("mod", "clause") or [time]]
            future += self._among("later", times)
        yield from (("Hypothetical", word) for word in unreal)
        yield from (("Speculated", word) for word in self._among("maybe", helpers))
        yield from (("Future", word) for word in future)

    def _governed_marks(self, verb: ParsedWord) -> Iterator[Mark]:
        """An infinitive took place only under a verb that is known to say so: "had to", but not "want to"."""
        rules = self._rules
        governors = self._among("going_to", verb.below("aux")) + self._among("could", verb.below("aux"))
        if self._leans(verb) and ("conj" not in verb.role or self._among("that", verb.below("mark"))):
            governors.append(verb.head or verb)
        for governor in governors:
            if governor.key in rules["going_to"]:
                yield "Future", governor
            elif governor.key in rules["think"]:
                yield "Speculated", governor
            elif governor is verb or not (
                governor.key in rules["did"] or (governor.key in rules["could"] and self._denials())
            ):
                yield "Hypothetical", governor

    def _is_order(self, verb: ParsedWord) -> bool:
        bare = not verb.head and not verb.below("subj")
        if self._rules.omits_subjects:
            return bare and verb.place == 0 and self._has_form("order", verb)
        return bare and "VerbForm=Inf" in verb.features

    def _question(self) -> ParsedWord | None:
        """The mark of the question that the verb is in. What comes before "¿" is not in it."""
        before, after = self._words[: self._verb.place], self._words[self._verb.place :]
        if opening := next((word for word in before if word.key == "¿"), None):
            return opening
        mark = next((word for word in after if word.written in ("¿", "?")), None)
        return mark if mark and mark.written == "?" else None

    def _frame(self) -> ParsedWord | None:
        """The earlier verb that reports the clause: "dice que", "I think"."""
        top = self._chain[-1]
        while top.head and "conj" in top.role and not top.below("subj"):
            top = top.head
        introduced = "comp" in top.role or ("clause" in top.role and self._among("that", top.below("mark")))
        if top.head and top.head.place < top.place and introduced and not top.head.drug:
            return top.head
        return None

    def _source(self) -> Mark | None:
        for verb in self._chain:
            for word in verb.below(*self._rules["according_to"]):
                return self._rules.person(word.key) or "Other", word
        for verb in self._among("say", filter(None, [self._frame(), *self._chain[1:]])):
            speakers = [
                word for word in verb.below("subj") + verb.below("obj") if word.key not in self._rules["clitic"]
            ]
            if verb.key in self._rules["heard"] or not (speakers or self._is_first_person(verb)):
                return "Other", verb
            for word in speakers[:1]:
                return None if (kind := self._rules.person(word.key)) == PATIENT else (kind or "Other", word)
        return None

    def _is_first_person(self, verb: ParsedWord) -> bool:
        return any(self._has_form("first_person", word) for word in verb.below("aux")[:1] or [verb])

    def _subject(self, reported: bool) -> Mark:
        """Whom it is done to, or else whose drug or symptom it is, or else who does it."""
        clause = self._clause_with_the_subject()
        matched = self._match.words.values()
        doers = [word for verb in [*self._chain, clause] for word in verb.below("subj") if word not in matched]
        others = [(kind, word) for kind, word in self._people(self._words) if kind != PATIENT]
        if people := self._people([*self._receivers_and_owners(), *doers]):
            return self._resolved(people, others)
        if self._is_told_of_oneself(clause, doers):
            return PATIENT, self._verb
        actors = doers if self._match.rule.action in ACTIONS else []
        if any("PROPN" in word.features and not word.drug for word in actors):
            return "Other", actors[0]
        is_the_writer = not (others or reported or actors) and self._is_the_writers_story()
        return PATIENT if is_the_writer else UNSPECIFIED, self._verb

    def _clause_with_the_subject(self) -> ParsedWord:
        """A verb after "and" may share the subject of the one before."""
        clause = self._chain[-1]
        while not clause.below("subj") and clause.head and "conj" in clause.role and not self._is_first_person(clause):
            clause = clause.head
        return clause

    def _receivers_and_owners(self) -> list[ParsedWord]:
        words = self._match.words
        verbs = [*self._chain, *(word for name, word in words.items() if name not in (VERB, DRUG, NEW))]
        slots = [word for name, word in words.items() if name != VERB]
        return [
            *(word for verb in verbs for word in verb.below("obj", *self._rules["to_person"])),
            *(word for slot in slots for word in slot.below("subj")),
            *(word for slot in slots for word in slot.below("mod")),
        ]

    def _people(self, words: Iterable[ParsedWord]) -> list[Mark]:
        """Those of the words that name someone who could be taking the drug."""
        return [(kind, word) for word in words if (kind := self._rules.person(word.key)) and kind != CLINICIAN]

    def _resolved(self, people: list[Mark], others: list[Mark]) -> Mark:
        """The first of the `people`. "Le" and "her" are whoever the clause, or else the sentence, also names."""
        pronouns = self._rules["pronoun"]
        if people[0][1].key not in pronouns:
            return people[0]
        named = ((kind, word) for kind, word in [*people, *others] if kind != PATIENT and word.key not in pronouns)
        return next(named, people[0])

    def _is_told_of_oneself(self, clause: ParsedWord, doers: list[ParsedWord]) -> bool:
        if self._has_form("to_me", self._verb) or (self._is_first_person(clause) and self._has_form("past", clause)):
            return True
        return not doers and any(map(self._is_first_person, [*self._chain, clause]))

    def _is_the_writers_story(self) -> bool:
        """Whether the writer speaks in the sentence, or leaves out a subject as in "Started it yesterday"."""
        for word in self._words:
            if self._rules.person(word.key) == PATIENT or ("VERB" in word.features and self._is_first_person(word)):
                return True
        if self._rules.omits_subjects:
            return False
        is_past = any(self._has_form("past", word) for word in [self._verb, *self._verb.below("aux")])
        return is_past or "Aspect=Prog" in self._verb.features
