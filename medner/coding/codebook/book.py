"""A mention's code in ICD-10-CM or ICD-10-PCS, as specific as its words and their neighbours allow."""

from medner.coding.codebook.choosing import LISTED, SURE, Choice, Chooser, DiagnosisChooser
from medner.coding.codebook.ranking import Ranker
from medner.coding.codebook.reading import Reading
from medner.coding.codebook.refinement import Refinement
from medner.coding.codebook.settings import ICD10
from medner.coding.codebook.systems import CATEGORY, ICD10CM, ICD10PCS
from medner.coding.codebook.terms import Terms
from medner.coding.codebook.wording import Stems
from medner.document import Concept


class Codebook:
    """The chooser picks a term for the mention, and the mention's further words then refine that term's code.

    >>> from medner.pipeline.lexicons import shelf
    >>> shelf("es").book("ICD10CM")("gonartrosis izquierda").code
    'M17.12'
    """

    def __init__(self, system: str, terms: Terms, ranker: Ranker, refine: Refinement) -> None:
        self.system, self.terms, self.wording, self.refine = system, terms, terms.wording, refine
        self.chooser = (DiagnosisChooser if system == ICD10CM else Chooser)(terms, ranker)

    def __call__(self, mention: str, beside: Stems = ()) -> Concept | None:
        """The mention's code, if it is sure enough. `beside` are the stems of its modifiers in the text around it."""
        stems = self.wording.stems(mention)
        choice = self._choose(mention, stems)
        if beside := tuple([stem for stem in dict.fromkeys(beside) if stem not in stems]):
            choice = self._with_modifiers(choice, stems, beside)
        if choice is None or (self.system == ICD10CM and self.wording.is_uncoded(stems)):
            return None
        concept = self.concept(choice, mention, stems + beside)
        # Three characters of ICD-10-PCS name a table of operations, which is too little to suggest.
        return None if self.system == ICD10PCS and len(concept.code) <= CATEGORY else concept

    def _choose(self, mention: str, stems: Stems) -> Choice | None:
        if spelt := self.terms.spelt(mention, stems):
            return Choice(spelt.code, spelt.name, LISTED, LISTED, frozenset(stems))
        return self.chooser.best(stems)

    def _with_modifiers(self, own: Choice | None, stems: Stems, beside: Stems) -> Choice | None:
        """The mention's `own` choice, unless the words beside it make a longer term of it, or place it elsewhere."""
        if own and self.chooser.admits.is_out_of_place(own.code, own.term, set(beside)):
            own = None
        is_open = own is None or self.wording.is_bare(stems)
        if longer := self._longest_known(stems, beside, is_open):
            return longer
        if not self.wording.sites.isdisjoint(stems) or self.wording.sites.isdisjoint(beside):
            return own
        if own is None or is_open:
            located = self.chooser.best(stems + beside)
            return located if located and not located.says_more else own
        return self._at_site(own, stems, beside)

    def _at_site(self, own: Choice, stems: Stems, beside: Stems) -> Choice:
        """A "carcinoma urotelial" in the bladder is a cancer of the bladder. It keeps the mention's own name."""
        term = self.wording.classified((Reading(stems, self.wording).head, *beside))
        located = self.chooser.best(term) if own.code.startswith(ICD10.of_no_site) and self.terms.knows(term) else None
        return located._replace(name="") if located and located.whole and located.code[0] == own.code[0] else own

    def _longest_known(self, stems: Stems, beside: Stems, is_open: bool) -> Choice | None:
        """A learned term may add a site only to a mention that `is_open`: one that says too little by itself."""
        for size in range(len(beside), 0, -1):
            longer = stems + beside[:size]
            if self.is_listed(longer):
                return self.chooser.best(longer)
            may_add = is_open or self.wording.sites.isdisjoint(beside[:size])
            if may_add and self.terms.search.exact(self.wording.classified(longer)):
                known = self.chooser.best(longer)
                if known and known.whole:
                    return known
        return None

    def whole(self, mention: str) -> Choice | None:
        """The choice for a mention, if it is a known term, with or without modifiers."""
        stems = self.wording.stems(mention)
        choice = self._choose(mention, stems) if self.terms.knows(stems) else None
        return choice if choice and choice.whole else None

    def as_listed(self, mention: str) -> Concept | None:
        return self(mention) if self.is_listed(self.wording.stems(mention)) else None

    def is_listed(self, stems: Stems) -> bool:
        return self.terms.listed(stems) is not None

    def concept(self, choice: Choice, mention: str, stems: Stems) -> Concept:
        name = choice.name if self._is_named_well(choice, stems) else " ".join(mention.split())
        if self.system == ICD10CM and choice.says_more and choice.chance < SURE:
            return Concept(self.system, choice.code[:CATEGORY], name, round(choice.category_chance, 3))
        chance = max(choice.chance, choice.category_chance) if self.system == ICD10CM else choice.chance
        return Concept(self.system, self.refined(choice.code, stems, choice.is_listed), name, round(chance, 3))

    def _is_named_well(self, choice: Choice, stems: Stems) -> bool:
        """A row's name may be one kind of what its code covers, and the mention another."""
        if not choice.name or choice.says_more:
            return False
        named, said, sites = frozenset(self.wording.stems(choice.name)), frozenset(stems), self.wording.sites
        elsewhere = not choice.whole and (named - said) & sites and (said - named) & sites
        return named == said or not (elsewhere or self.terms.are_opposed(named, said))

    def refined(self, code: str, stems: Stems, is_listed: bool) -> str:
        return self.refine(code, frozenset(self.wording.classified(stems)), is_listed)
