"""Choose the ICD-10 code of a mention's stems."""

from functools import lru_cache
from typing import NamedTuple

from medner.coding.codebook.admission import Admission, DiagnosisAdmission
from medner.coding.codebook.lists import Listed
from medner.coding.codebook.ranking import Describer, Ranker
from medner.coding.codebook.reading import Reading
from medner.coding.codebook.systems import CATEGORY
from medner.coding.codebook.terms import CodedTerm, Terms
from medner.coding.codebook.wording import Stems

SURE = 0.5  # the least chance at which a code is given
# The least chance of a diagnosis's category, by what its term says beside the mention.
_SURE_OF_HEAD, _SURE_OF_LESS, _SURE_OF_MORE = 0.15, 0.45, 0.6
LISTED = 0.98  # the chance for a mention that a list has
_MODIFIED, _UNRIVALLED, _OPENING = 0.9, 0.8, 0.6  # and for one that goes on: by modifiers, by other words, by terms
_WIDER = 0.85  # of the chance, where a more general word stood in
_BLOCK = 2  # characters that the codes of kindred diseases share
_MOST_LONGER = 8  # terms that say more than the mention


class Choice(NamedTuple):
    """A code for a mention. `whole` says that it accounts for all the mention but its modifiers."""

    code: str
    name: str
    chance: float
    category_chance: float
    term: frozenset[str]
    is_listed: bool = True
    whole: bool = True
    says_more: bool = False  # its term has words that the mention lacks
    known_head: bool = False  # its term is listed, has the mention's head, and does not lose it its site


class Chooser:
    """The written lists decide a mention that they have. For any other, the ranker weighs the terms within it."""

    _seeks_longer = False

    def __init__(self, terms: Terms, ranker: Ranker) -> None:
        self.terms, self._wording, self._ranker = terms, terms.wording, ranker
        self.admits = self._admission()
        self.describe = Describer(terms)
        self.best = lru_cache(maxsize=1 << 16)(self._best)

    def _admission(self) -> Admission:
        return Admission(self.terms)

    def _best(self, stems: Stems) -> Choice | None:
        best = self._surest(stems)
        return None if best and self._wording.is_vague(stems) else best

    def _surest(self, stems: Stems) -> Choice | None:
        return next(filter(self.is_sure, self.choices(stems)), None)

    def is_sure(self, choice: Choice) -> bool:
        return choice.chance >= SURE

    def choices(self, stems: Stems) -> list[Choice]:
        """Best first."""
        if listed := self.terms.listed(stems):
            return [self._of_listed(listed)]
        mention, candidates = self.candidates(stems)
        if not (mention and candidates):
            return []
        if term := self._unrivalled(mention, candidates):
            chance = _MODIFIED if term.stems.issuperset(mention.content) else _UNRIVALLED
            return [self._choice(mention, term, chance, chance)._replace(code=self._usual(term.code, term.stems))]
        described = self.describe(mention, candidates)
        chances = zip(described, self._ranker(described), strict=True)
        ranked = [self._choice(mention, item.term, *pair) for item, pair in chances]
        return sorted(ranked, key=lambda choice: -choice.chance - choice.category_chance)

    def candidates(self, stems: Stems) -> tuple[Reading | None, list[CodedTerm]]:
        """The terms that may stand for a mention, with the mention as they were compared with it."""
        mended = self.terms.mended(stems)
        search, said = self.terms.search, self._wording.classified(mended)
        found = list(map(self.terms.at, search.exact(said) or search.within(said)))
        if not (found or (mended and self._seeks_longer)):
            return None, []
        mention = Reading(said, self._wording, mended != stems)
        admitted = [term for term in found + self._longer(mention, found) if self.admits(mention, term)]
        return mention, _about_the_head(mention, admitted)

    def _longer(self, mention: Reading, within: list[CodedTerm]) -> list[CodedTerm]:
        """The terms that say all that the mention does and more, where none within it says it all."""
        needed = set(mention.content) - self._wording.unsaid
        if not self._seeks_longer or len(mention.content) < 2 or any(term.stems >= needed for term in within):
            return []
        return list(map(self.terms.at, self.terms.search.holding(mention.content, _MOST_LONGER)))

    def _unrivalled(self, mention: Reading, candidates: list[CodedTerm]) -> CodedTerm | None:
        """A procedure's further words often make it another, so only the ranker can tell."""
        return None

    def _of_listed(self, listed: Listed) -> Choice:
        stems = frozenset(self._wording.classified(listed.stems))
        return Choice(self._usual(listed.code, stems), listed.name, LISTED, LISTED, stems)

    def _usual(self, code: str, stems: frozenset[str]) -> str:
        """The code that coders are in the habit of giving a listed term."""
        return next((term.code for term in self.terms.exact(stems) if term.is_habit), code)

    def _choice(self, mention: Reading, term: CodedTerm, chance: float, category_chance: float) -> Choice:
        says_more = not term.stems - self._wording.sides <= mention.said
        whole = not says_more and term.stems.issuperset(mention.content)
        loses_site = term.is_bare and not self._wording.sites.isdisjoint(mention.said)
        known_head = term.is_listed and mention.head in term.stems and not loses_site
        about = term.is_listed, whole, says_more, known_head
        return Choice(term.code, term.name, chance, category_chance, term.stems, *about)


def _about_the_head(mention: Reading, terms: list[CodedTerm]) -> list[CodedTerm]:
    """ "Sepsis por absceso hepático" is a sepsis. Only where no term has its head may a later one stand for it."""
    headed = [term for term in terms if mention.head in term.stems]
    return terms if all(term.is_bare for term in headed) else headed


class DiagnosisChooser(Chooser):
    """A term that lies within a diagnosis is true of it, even where a coder would have found a finer code. So where
    no term accounts for the whole mention, the listed term that it opens with stands in, or else a more general one."""

    _seeks_longer = True

    def _admission(self) -> DiagnosisAdmission:
        return DiagnosisAdmission(self.terms)

    def _best(self, stems: Stems) -> Choice | None:
        best = self._surest(stems)
        if best and self._wording.is_vague(stems):
            return None
        if best and best.whole:
            return best
        mended = self.terms.mended(stems)
        opening = self._opening(mended, best)
        if best and best.known_head:
            return opening or best
        return self._wider(mended) or opening or best

    def is_sure(self, choice: Choice) -> bool:
        least = _SURE_OF_MORE if choice.says_more else _SURE_OF_HEAD if choice.known_head else _SURE_OF_LESS
        return choice.category_chance >= least

    def _unrivalled(self, mention: Reading, candidates: list[CodedTerm]) -> CodedTerm | None:
        """The listed term that has the mention's head and takes in every other candidate."""
        term = max(candidates, key=lambda term: (len(term.stems), term.is_listed))
        fits = term.is_listed and not term.is_bare and mention.head in term.stems and term.stems <= mention.said
        return term if fits and all(other.stems <= term.stems for other in candidates) else None

    def _usual(self, code: str, stems: frozenset[str]) -> str:
        """A habit counts only within the list's category."""
        usual = super()._usual(code, stems)
        return usual if usual[:CATEGORY] == code[:CATEGORY] else code

    def _opening(self, stems: Stems, best: Choice | None) -> Choice | None:
        """The longest listed term that the mention opens with, unless `best` is a better account of it."""
        wording = self._wording
        for size in range(len(stems) - 1, 0, -1):
            listed = self.terms.listed(term := stems[:size])
            if not listed or wording.is_bare(term) or wording.is_only_alone(term):
                continue
            choice = self._of_listed(listed)
            if not self.admits.is_a_name(choice.term) or self._is_better(best, choice, stems[size]):
                return None
            if self.admits.is_out_of_place(choice.code, choice.term, Reading(stems, wording).first_clause):
                return None
            return choice._replace(whole=False, known_head=True, chance=_OPENING, category_chance=_OPENING)
        return None

    def _is_better(self, best: Choice | None, opening: Choice, following: str) -> bool:
        """A term that drops part of the opening one may not lead to another kind of disease: a "necrosis pulpar
        aséptica" is no "necrosis aséptica", and an "infección urinaria por Klebsiella" not just any Klebsiella's."""
        if best is None or best.term < opening.term:
            return False
        if opening.term - best.term <= self._wording.modifiers:
            return True
        is_akin = best.code[:_BLOCK] == opening.code[:_BLOCK] or len(best.term) > len(opening.term)
        return is_akin and following not in self._wording.breaks

    def _wider(self, stems: Stems) -> Choice | None:
        """The choice for a known term that the mention is a kind of. It keeps the mention's own name."""
        for wider in self._wording.widened(stems):
            choice = self._surest(wider) if self.terms.knows(wider) else None
            if choice and choice.whole and not self._wording.is_bare(wider):
                return choice._replace(
                    name="", whole=False, chance=choice.chance * _WIDER, category_chance=choice.category_chance * _WIDER
                )
        return None
