"""Make a mention of each listed medicine."""

from itertools import pairwise

from medner.coding.medicines.evidence import Evidence
from medner.coding.medicines.lists import BRAND, CLASS, MEASURED
from medner.coding.medicines.meanings import Meanings
from medner.coding.medicines.names import MedicineMatch
from medner.document import Entity, Reason
from medner.draft import Draft
from medner.labels import DETAILS, SYMPTOM
from medner.mentions import MentionEditor
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook
from medner.text.tokens import Gap, Tokens

_WHY = Reason("lexicon", "medicines")
_SHORT = 3  # letters: a name this short is as likely to be another abbreviation


class MedicineNames:
    """A listed name is CHEM, though the model missed it, gave it another label or ran it into its strength.

    A name that is also an everyday word or an analyte needs the model's word, a dose, or a cue such as "toma".

    >>> from medner import annotate
    >>> [drug.text for drug in annotate("Apocard, igual que antes. Permixon 160.").labelled("CHEM")]
    ['Apocard', 'Permixon']
    """

    def __init__(self, book: RuleBook) -> None:
        self._meanings = Meanings(book)
        self._evidence = Evidence(book, self._meanings)
        self._units = PhraseSet("|".join([*book.words["measure"], *book.words["count"]]).split("|"), {})

    def __call__(self, draft: Draft) -> None:
        self._claim_names(draft)
        self._mend_mentions(draft)

    def _claim_names(self, draft: Draft) -> None:
        tokens = draft.tokens
        with MentionEditor(draft) as editor:
            for found in self._joined(tokens):
                span = tokens.offsets(found.first, found.stop)
                near = [entity for entity in editor.overlapping(*span) if entity.label != SYMPTOM]
                if self._is_medicine(draft, found, near) and not self._is_held(tokens, found, near):
                    for entity in near:
                        if entity.label != "CHEM" and _is_only_the_name(draft, entity, span):
                            editor.remove(entity)
                    if drug := editor.claim("CHEM", span, _WHY, replaces=("CHEM",)):
                        draft.ambiguous.discard(drug)

    def _mend_mentions(self, draft: Draft) -> None:
        with MentionEditor(draft) as editor:
            drugs = draft.doc.labelled("CHEM")
            for drug in drugs:
                if self._is_a_unit(draft.tokens, drug):
                    editor.remove(drug)
            for one, other in pairwise(drugs):
                if self._are_one_product(draft.doc.text, one, other):
                    editor.claim("CHEM", (one.start, other.end), _WHY, replaces=("CHEM",))

    def _is_a_unit(self, tokens: Tokens, drug: Entity) -> bool:
        """The "mg" of "20 mg" is not magnesium."""
        first, stop = tokens.covering(drug.start, drug.end)
        return first > 0 and tokens.keys[first - 1].isdigit() and self._units.holds(tokens.keys[first:stop])

    def _are_one_product(self, text: str, one: Entity, other: Entity) -> bool:
        """As the misspelt parts of "piperazilina/tazobactan" are."""
        between = text[one.end : other.start]
        if between not in ("-", "/", " / "):
            return False
        parts = [self._meanings.of(one), self._meanings.of(other)]
        whole = self._meanings.of_text(text[one.start : other.end])
        return bool(whole and all(part and part.parts < whole.parts for part in parts))

    def _joined(self, tokens: Tokens) -> list[MedicineMatch]:
        """The names, with "insulina Lantus" as one."""
        names: list[MedicineMatch] = []
        for found in self._meanings.medicines.find(tokens.keys):
            if tokens.crosses_sentences(found.first, found.stop):
                continue
            last = names[-1] if names else None
            runs_on = last and last.stop == found.first and tokens.gaps[found.first] == Gap.SPACE
            if last and runs_on and (same := self._meanings.same_drug(last.medicine, found.medicine)):
                names[-1] = MedicineMatch(last.first, found.stop, same)
            else:
                names.append(found)
        return names

    def _is_medicine(self, draft: Draft, found: MedicineMatch, near: list[Entity]) -> bool:
        tokens = draft.tokens
        start, end = tokens.offsets(found.first, found.stop)
        medicine = self._meanings.of_text(draft.doc.text[start:end])
        if medicine is None or any(e in draft.ambiguous or (e.expansion and e.label != "CHEM") for e in near):
            return self._has_dose(tokens, found.stop) and medicine is not None and not medicine.guard
        if medicine.kind == CLASS:
            return not medicine.guard and not near
        if medicine.guard == MEASURED:
            return self._has_dose(tokens, found.stop) or self._evidence.in_wording(tokens, found.first, found.stop)
        lower_case_short = end - start <= _SHORT and tokens.words[found.first].islower()
        if medicine.guard or lower_case_short:
            by_model = any(entity.label == "CHEM" and entity.start == start for entity in near)
            return by_model or self._has_dose(tokens, found.stop)
        return True

    def _has_dose(self, tokens: Tokens, stop: int) -> bool:
        """A number and a unit of dose follow: "calcio 500 mg", but not "calcio 9 mg/dl"."""
        keys, after = tokens.keys, stop
        while after < min(stop + 4, len(keys)) and (keys[after].isdigit() or keys[after] in ",."):
            after += 1
        numbered = after > stop and keys[after - 1].isdigit() and not tokens.crosses_sentences(stop - 1, after)
        per_volume = keys[after + 1 : after + 2] == ["/"] and "".join(keys[after + 2 : after + 3]).endswith("l")
        return numbered and self._units.starts_at(keys, after) and not per_volume

    def _is_held(self, tokens: Tokens, found: MedicineMatch, near: list[Entity]) -> bool:
        """Whether a longer CHEM mention should stand, as "cefuroxima axetilo" and "receptor de insulina" do.

        One that runs into a strength, lists two drugs or only adds a word to a brand ("parche Durogesic") gives way.
        """
        start, end = tokens.offsets(found.first, found.stop)
        for entity in near:
            if (
                entity.label == "CHEM"
                and entity.start <= start
                and end <= entity.end
                and len(entity.text) > end - start
            ):
                first, stop = tokens.covering(entity.start, entity.end)
                if found.stop < stop and tokens.keys[found.stop].isdigit():
                    return found.first > first and not self._meanings.of(entity)
                several = len(list(self._meanings.medicines.find(tokens.keys[first:stop]))) > 1
                return bool(self._meanings.of(entity)) or not (several or found.medicine.kind == BRAND)
        return False


def _is_only_the_name(draft: Draft, entity: Entity, span: tuple[int, int]) -> bool:
    """Whether a mention of another label has no words but the drug's, as a test "Xarelto 20" has not."""
    text = draft.doc.text
    outside = text[entity.start : span[0]] + text[span[1] : entity.end]
    is_a_detail_in_the_name = entity.label in DETAILS and (entity.start > span[0] or entity.end < span[1])
    return not is_a_detail_in_the_name and not any(map(str.isalpha, outside))
