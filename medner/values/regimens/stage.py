"""Tie each drug to the details that the words around it give."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from medner.coding.medicines.meanings import Meanings
from medner.document import Entity, Reason
from medner.draft import Draft
from medner.labels import DETAILS, HAS, SYMPTOM
from medner.mentions import MentionEditor
from medner.rules.schema import RuleBook
from medner.text.tokens import Gap, Tokens
from medner.values.regimens.drugs import Detail, Drug
from medner.values.regimens.phrases import RegimenPhrase, value_of
from medner.values.regimens.reading import RegimenReading, leading_phrases
from medner.values.regimens.relations import reconciled
from medner.values.regimens.strengths import MILLIGRAMS
from medner.values.regimens.words import BARRIER, NEW, UNKNOWN, RegimenVocabulary, Word, symbols_of

_WHY = Reason("pattern", "regimen")
_AHEAD, _BEHIND = 70, 9  # tokens
_DOSES_IN_A_ROW = re.compile("[^nkh]*(?:nu,)*nu&nu")
_LINE = int(Gap.LINE)
_AMOUNTS_AND_TIMES = DETAILS - {"Form", "Route"}


class Regimens:
    """Make a drug's doses, frequencies, forms, routes and durations entities, and relate the drug to them.

    What it reads overrules the model. A dose that a change replaces is left without a drug.

    >>> from medner import annotate
    >>> doc = annotate("Subimos Seguril de 20 a 40 mg con el desayuno y la comida.")
    >>> [(relation.label, relation.tail.text) for relation in doc.relations if relation.head.text == "Seguril"]
    [('Has_Dose_or_Strength', '40 mg'), ('Has_Frequency', 'con el desayuno y la comida')]
    """

    def __init__(self, book: RuleBook) -> None:
        self._vocabulary, self._meanings = RegimenVocabulary(book), Meanings(book)

    def __call__(self, draft: Draft) -> None:
        with MentionEditor(draft) as editor:
            drugs = list(self._drugs(draft, editor))
            if not drugs:
                return
            for drug, following in pairwise(drugs):
                drug.following = following
            self._read(draft, drugs)
            owners: defaultdict[Entity, list[Drug]] = defaultdict(list)
            for drug in drugs:
                for detail in [*drug.replaced, *drug.details]:
                    if entity := self._entity(draft, editor, detail, drug):
                        owners[entity] += [drug] if detail in drug.details else []
            draft.doc.relations = reconciled(draft.doc.relations, drugs, owners)
        if owners:
            draft.doc.settle()

    def _drugs(self, draft: Draft, editor: MentionEditor) -> Iterator[Drug]:
        """The outermost CHEM mentions that may be medicines. One made only of a regimen's words, as "TID" is, goes."""
        reached = 0
        for entity in draft.doc.labelled("CHEM"):
            if entity.start >= reached and not self._meanings.is_no_medicine(entity.text):
                first, stop = draft.tokens.covering(entity.start, entity.end)
                medicine = self._meanings.of(entity)
                symbols = UNKNOWN if medicine else symbols_of(self._words(draft, first, stop))
                if UNKNOWN in symbols:
                    yield Drug(entity, first, stop, medicine and self._meanings.with_strengths(medicine), reached=stop)
                    reached = entity.end
                elif not set(symbols).isdisjoint("qmdXI"):
                    editor.remove(entity)

    def _words(self, draft: Draft, first: int, stop: int) -> list[Word]:
        return self._vocabulary.words(draft.doc.text, draft.tokens, first, stop)

    def _read(self, draft: Draft, drugs: list[Drug]) -> None:
        tokens = draft.tokens
        # What leads up to a drug ("500 mg de") is read first, since the drug before it must stop short of that.
        leads = [self._lead(draft, drug, floor) for drug, floor in _after(drugs)]
        tests = _measured_tests(draft)
        for place, (drug, lead) in enumerate(zip(drugs, leads, strict=True)):
            previous = drugs[place - 1] if place else None
            before = [word for word in lead if not previous or word.first >= previous.reached]
            drug.details = drug.details or _in_its_units(_details(before, leading_phrases(before, joined=False)), drug)
            reach = min(_reach(tokens, drug), tests[bisect_left(tests, drug.stop)])
            if drug.has("Dose") and drug.following:  # "20 mg omeprazole, 10 mg atorvastatin"
                reach = min(reach, _item_start(leads[place + 1]) or reach)
            reading = self._read_after(draft, drug, reach, before)
            if "R" in reading.symbols or (symbols_of(before) == "&" and _DOSES_IN_A_ROW.match(reading.symbols)):
                _share_out(drugs[max(place - 4, 0) : place + 1])
            elif previous and self._is_other_name(tokens, previous, drug):
                previous.details = drug.details = [*previous.details, *drug.details]
            elif previous and self._is_other_ingredient(tokens, previous, drug):
                previous.details += drug.details[1:]

    def _lead(self, draft: Draft, drug: Drug, floor: int) -> list[Word]:
        words = self._words(draft, _line_start(draft.tokens, drug.first, floor), drug.first)
        drug.details = _details(words, leading_phrases(words, joined=True))
        return words

    def _read_after(self, draft: Draft, drug: Drug, reach: int, before: list[Word]) -> RegimenReading:
        words = self._vocabulary.words(draft.doc.text, draft.tokens, drug.stop, reach, after_a_drug=True)
        reading = RegimenReading(words, drug.medicine, symbols_of(before), self._vocabulary.decimal)
        drug.replaced, drug.is_changed = _details(words, reading.replaced), NEW in reading.symbols
        drug.details += _details(words, reading.phrases)
        drug.reached = max([drug.stop, *(detail.words[-1].stop for detail in drug.details)])
        barriers = (word for word in words if word.symbol in (BARRIER, ";") and word.first >= drug.reached)
        drug.barred = next((draft.tokens.starts[word.first] for word in barriers), None)
        return reading

    def _is_other_name(self, tokens: Tokens, drug: Drug, other: Drug) -> bool:
        """As in "pregabalina (Lyrica) 25 mg"."""
        bracketed = tokens.keys[drug.reached : other.first] in (["("], ["(", "="])
        return bool(
            bracketed and drug.medicine and other.medicine and self._meanings.same_drug(drug.medicine, other.medicine)
        )

    def _is_other_ingredient(self, tokens: Tokens, drug: Drug, other: Drug) -> bool:
        """As in "telmisartán 80/HCTZ 25 mg al día", where each has a strength and both have the rest."""
        if tokens.keys[drug.reached : other.first] != ["/"] or not (drug.medicine and other.medicine):
            return False
        strengths = [detail.label for detail in (*drug.details, *other.details[:1])] == ["Dose", "Dose"]
        return strengths and bool(self._meanings.medicines.combining(drug.medicine.parts | other.medicine.parts))

    def _entity(self, draft: Draft, editor: MentionEditor, detail: Detail, drug: Drug) -> Entity | None:
        """The mention of a detail: the one that is there, if it says the same."""
        span = draft.tokens.offsets(detail.words[0].first, detail.words[-1].stop)
        near = editor.overlapping(*span)
        same = next((e for e in near if e.label == detail.label and self._says_the_same(draft, e, detail, drug)), None)
        if detail.label == "Form" and not same and any(e.label == "DISO" and e in draft.judged for e in near):
            return None  # "gota" is a drop, and gout
        for entity in near:
            inside = span[0] <= entity.start and entity.end <= span[1]
            is_its_interval = entity.label == "Duration" and detail.label == "Frequency"
            if inside and (is_its_interval or (not same and entity.label not in (*DETAILS, SYMPTOM))):
                editor.remove(entity)
        if same:
            return same
        rivals = _AMOUNTS_AND_TIMES if detail.label in _AMOUNTS_AND_TIMES else (detail.label,)
        claimed = editor.claim(detail.label, span, _WHY, replaces=rivals)
        if claimed:
            claimed.value, claimed.section = None, drug.entity.section
            claimed.why.pop("value", None)
        return claimed

    def _says_the_same(self, draft: Draft, entity: Entity, detail: Detail, drug: Drug) -> bool:
        first, stop = draft.tokens.covering(entity.start, entity.end)
        if (first, stop) == (detail.words[0].first, detail.words[-1].stop):
            return True
        is_bounded = bool({"comparator", "mod"} & set(entity.value or ()))  # "más de 300 mg" says more than its amount
        if is_bounded and drug.is_changed:
            return False  # its "up to", or the ">" of an arrow, leads to the new dose
        if is_bounded or detail.label in ("Form", "Route"):
            return True
        decimal = self._vocabulary.decimal
        value = value_of(detail.label, detail.words, decimal)
        its_value = (
            entity.value
            if detail.label == "Duration"
            else value_of(detail.label, self._words(draft, first, stop), decimal)
        )
        return value is not None and value == its_value


def _after(drugs: list[Drug]) -> Iterator[tuple[Drug, int]]:
    """Each drug, with the token after the drug before it."""
    return zip(drugs, [0, *(drug.stop for drug in drugs)], strict=False)


def _measured_tests(draft: Draft) -> list[int]:
    """The first token of each test that follows punctuation and has a result, and last the end of the text."""
    tokens, relations = draft.tokens, draft.doc.relations
    tests = (r.head for r in relations if r.label == HAS["Result_or_Value"] and r.head.label == "PROC")
    firsts = {tokens.covering(test.start, test.end)[0] for test in tests}
    return [*sorted(first for first in firsts if first and tokens.keys[first - 1] in ".,;:"), len(tokens)]


def _line_start(tokens: Tokens, first: int, floor: int) -> int:
    start = first
    while start > max(floor, first - _BEHIND) and tokens.gaps[start] < Gap.SHORT_LINE:
        start -= 1
    return start


def _reach(tokens: Tokens, drug: Drug) -> int:
    """Where a drug's regimen must have ended: at the next drug, its dose or its line, or after a few sentences."""
    limit, following = min(drug.stop + _AHEAD, len(tokens)), drug.following
    if following and following.first <= limit:
        limit = following.details[0].words[0].first if following.details else following.first
        lines = [i for i in range(drug.stop, following.first + 1) if tokens.gaps[i] in (Gap.SHORT_LINE, Gap.LINE)]
        limit = min([limit, *lines[-1:]])
    for i, gap in enumerate(tokens.gaps[drug.stop : limit], drug.stop):
        if gap >= _LINE and (gap == Gap.PARAGRAPH or tokens.words[i].istitle()):
            return i
    return limit


def _item_start(lead: list[Word]) -> int | None:
    """The token of the comma or the "and" before the dose that a drug's lead ends with."""
    phrases = leading_phrases(lead, joined=False)
    joint = lead[phrases[0].start - 1] if phrases and phrases[0].start else None
    return joint.first if joint and joint.symbol in ",&" else None


def _details(words: Sequence[Word], phrases: Sequence[RegimenPhrase]) -> list[Detail]:
    return [Detail(phrase.label, words[phrase.start : phrase.stop]) for phrase in phrases]


def _share_out(drugs: list[Drug]) -> None:
    """ "A y B, 5 mg y 10 mg al día respectivamente": a dose each, and a closing frequency for all."""
    groups: list[list[Detail]] = []
    for detail in drugs[-1].details:
        if detail.label == "Dose" or not groups:
            groups.append([])
        groups[-1].append(detail)
    sharing = drugs[-len(groups) :]
    if 1 < len(groups) == len(sharing) and not any(drug.details for drug in sharing[:-1]):
        for drug, group in zip(sharing, groups, strict=True):
            drug.details = group if len(group) > 1 else [group[0], *groups[-1][1:]]


def _in_its_units(details: list[Detail], drug: Drug) -> list[Detail]:
    """None of them, if they give international units of a drug that is sold by weight, or the reverse."""
    sold = {unit in MILLIGRAMS for unit in drug.medicine.marketed} if drug.medicine else set()
    units = {word.meaning for detail in details for word in detail.words if word.symbol == "u"}
    written = {unit in MILLIGRAMS for unit in units if unit in (*MILLIGRAMS, "U", "[iU]")}
    return [] if sold and written and sold.isdisjoint(written) else details
