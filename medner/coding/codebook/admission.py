"""Which terms may stand for a mention in a classification. The ranker chooses only among these."""

from collections import Counter
from collections.abc import Set
from functools import lru_cache

from medner.coding.codebook.reading import Reading
from medner.coding.codebook.settings import ICD10
from medner.coding.codebook.terms import CodedTerm, Terms
from medner.text.keys import names_something

_FEWEST_OF_AN_ORGAN = 20  # terms
_AT_HOME = 0.02  # the least share of a site's terms that a chapter has, if its diseases can be there
_LONG = 3  # stems of content; from so many, a mention is clear enough for a term that says a little more
_MOST_EXTRA = 2
_SHORTEST_ASIDE = 4  # letters


class Admission:
    """What holds for diagnoses and procedures alike."""

    def __init__(self, terms: Terms) -> None:
        self._terms, self._wording = terms, terms.wording
        self._places = self._wording.beside - self._wording.modifiers | self._wording.sides
        self.is_a_name = lru_cache(maxsize=1 << 15)(self._is_a_name)

    def __call__(self, mention: Reading, term: CodedTerm) -> bool:
        if not self.is_a_name(term.stems):
            return False
        if self._wording.is_only_alone(term.stems) and not term.stems >= mention.first_clause:
            return False
        if term.stems <= mention.said:
            return self._may_say_less(mention, term)
        return self._may_say_more(mention, term)

    def is_out_of_place(self, code: str, term: Set[str], said: Set[str]) -> bool:
        """Whether a term that names no site implies one, and what is said is elsewhere."""
        return False

    def _is_a_name(self, stems: frozenset[str]) -> bool:
        """A coder's evidence may be no more than "tipo 2", "masa", "diente 3" or "pierna izquierda"."""
        wording = self._wording
        return any(map(names_something, stems - self._places)) and not stems - wording.modifiers <= wording.vague

    def _may_say_less(self, mention: Reading, term: CodedTerm) -> bool:
        """A list may give any "dolor" a code. A coder's habit with a bare word holds only for that word alone."""
        if not term.is_bare or self._terms.listed(term.stems):
            return True
        return term.is_habit and term.stems == mention.said

    def _may_say_more(self, mention: Reading, term: CodedTerm) -> bool:
        """It must be about the same thing, in the same place, and in anyone."""
        wording, extra = self._wording, term.stems - mention.said
        allowed = _MOST_EXTRA if len(mention.content) >= _LONG else 0
        return (
            len(extra - wording.modifiers - wording.breaks) <= allowed
            and wording.sites.isdisjoint(extra)
            and not term.code.startswith(ICD10.of_some_patients)
            and not self._terms.are_opposed(mention.said, term.stems)
        )


class DiagnosisAdmission(Admission):
    """A diagnosis must also fit the mention's site, and be what the mention is about."""

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        self._chapters = lru_cache(maxsize=1 << 10)(self._chapters_of)

    def __call__(self, mention: Reading, term: CodedTerm) -> bool:
        if mention.head not in term.stems and not self._may_be_an_aside(mention, term):
            return False
        return super().__call__(mention, term) and not self.is_out_of_place(term.code, term.stems, mention.first_clause)

    def _may_be_an_aside(self, mention: Reading, term: CodedTerm) -> bool:
        """A term without the mention's head: the "verruga" of "lesión tipo verruga", but not the "cólico" of
        "heces en marco cólico"."""
        listed = self._terms.listed(term.stems)
        if len(term.stems) == 1 and (
            not listed or len(min(term.stems)) < _SHORTEST_ASIDE or term.code.startswith(ICD10.of_some_patients)
        ):
            return False
        is_plain = term.is_listed and not mention.misspelt
        return is_plain or mention.head in self._wording.heads or not term.code.startswith(ICD10.weighty)

    def is_out_of_place(self, code: str, term: Set[str], said: Set[str]) -> bool:
        """ "Ptosis" has a code of the eye's chapter, so it cannot stand for "ptosis renal"."""
        sites = self._wording.sites
        if not code.startswith(ICD10.of_organs) or sites.isdisjoint(said) or not sites.isdisjoint(term):
            return False
        homes = [self._chapters(site) for site in sites.intersection(said)]
        return any(homes) and not any(code[0] in chapters for chapters in homes)

    def _chapters_of(self, site: str) -> frozenset[str]:
        """The chapters whose terms name a site. Empty for one that is no organ, such as a leg."""
        codes = self._terms.search.vectors.codes
        counts = Counter([codes[row][0] for row in self._terms.search.rows_with(site)])
        in_organs = sum(counts[chapter] for chapter in ICD10.of_organs)
        if in_organs < max(_FEWEST_OF_AN_ORGAN, sum(counts[chapter] for chapter in ICD10.of_tissues)):
            return frozenset()
        return frozenset(chapter for chapter, count in counts.items() if count >= _AT_HOME * counts.total())
