"""Decide what kind of thing a criterion names."""

from collections.abc import Sequence
from functools import cached_property

from rapidfuzz import fuzz, process

from medner.coding.codebook.systems import ICD10CM, ICD10PCS
from medner.coding.linking.linker import Linker
from medner.coding.medicines import lists
from medner.coding.medicines.lists import WORD, key_of
from medner.coding.terminology.library import DEFAULT, named_lexicons
from medner.coding.terminology.store import Store
from medner.config import Config
from medner.errors import MednerError
from medner.patients.criteria.codes import diagnosed, in_lexicons, read_code, system_and_code
from medner.patients.criteria.conditions import (
    Alternative,
    Condition,
    EvidenceSource,
    all_of,
    among,
    any_of,
    summarised,
    under,
    where,
    worded,
)
from medner.patients.criteria.drugs import Drugs
from medner.patients.criteria.thresholds import Thresholds
from medner.patients.criteria.wording import Phrasing
from medner.pipeline.lexicons import assemble_linker, families, open_lexicons, shelf
from medner.recognition.abbreviations.senses import ANYWHERE, shipped_senses
from medner.rules.loading import lexicon_folder
from medner.text.keys import phrase_key

LONGEST = 200  # characters
_STATUS, _INJURY = "Z", "T"  # ICD-10-CM's chapters of states, such as carrying a pacemaker, and of adverse effects


class CriterionReader:
    """Reads one alternative of a criterion, with the lists that code a note's mentions.

    >>> read = CriterionReader("es")
    >>> read("diabéticos tipo 2").meaning, read("creatinina > 115 µmol/l").meaning
    ('the problem diabetes mellitus tipo 2 (E11)', 'creatinina > 1.3009 mg/dL (LOINC 2160-0)')
    """

    def __init__(self, lang: str, stores: Sequence[Store] = (), descendants: bool = False) -> None:
        self._lang, self._stores, self._descendants = lang, stores, descendants
        self.phrasing, self._shelf, self._drugs = Phrasing(lang), shelf(lang), Drugs(lang)
        self._lists, self._thresholds = self.phrasing.lists, Thresholds(lang, self.phrasing)
        self._families = families(lang)

    def __call__(self, criterion: str) -> Alternative:
        term = " ".join(criterion.split())
        if not 0 < len(term) <= LONGEST:
            raise MednerError(f"a criterion, and each of its alternatives, has 1 to {LONGEST} characters")
        bare = self.phrasing.bare(term)
        if (age := self.phrasing.after(bare, self._lists.ages)) and not age[0].isalpha():
            raise MednerError(f"{term!r} is an age, which a run does not hold; join the cohort to your patients' table")
        if threshold := self._thresholds.split(bare):
            return self._thresholds.read(threshold)
        meant = self.phrasing.meaning(bare, self._lists.same) or bare
        code = system_and_code(meant)
        reading = read_code(*code, self._drugs) if code else self._term(meant)
        if codes := in_lexicons(term, self._stores, self._descendants):
            own = f"your lexicon's {codes[0]}" + (f" with {len(codes) - 1} more codes" if codes[1:] else "")
            conditions = [*reading.conditions, (EvidenceSource.CONCEPTS, among("code", codes))]
            return Alternative(own if reading.unknown else f"{reading.meaning}, or {own}", conditions)
        return reading

    def _term(self, term: str) -> Alternative:
        if reading := self._habit(term) or self._allergy(term):
            return reading
        opening = next(iter(self._shelf.wording.forms(term)), "")
        if self._shelf.wording.denies(opening) or self.phrasing.after(term, self._lists.denials):
            raise MednerError(f"{term!r} denies something; ask for that thing with --without")
        medicine = self._drugs.medicines.named(term)
        if medicine and medicine.guard != WORD:
            return self._drug(medicine)
        spelt = self._spelt_out(term)
        if (medicine := medicine or self._drugs.medicines.named(spelt)) and not self._families(spelt):
            return self._drug(medicine)
        reading = self._narrower(spelt) or self._problem_or_procedure(spelt) or self._problem_or_procedure(term)
        return reading or self._test(term) or self._unlisted(term, spelt)

    def _unlisted(self, term: str, spelt: str) -> Alternative:
        phrasing, words = self.phrasing, self._lists
        if phrasing.after(term, words.doubts):
            raise MednerError(f"{term!r} is a doubt, and a cohort counts only what a note affirms")
        tests = (phrasing.before(term, words.levels), phrasing.after(term, words.levels))
        if test := next((test for test in tests if test and self._thresholds.analytes(test)), None):
            raise MednerError(f"{term!r} needs a limit, as in '{test} > NUMBER' or '{test} < NUMBER'")
        return self._linked(spelt) or self._misspelt_drug(term) or self._words(term)

    def _spelt_out(self, term: str) -> str:
        """An abbreviation's usual sense, which is the one that it has with no words around it."""
        senses = [s for s in shipped_senses(self._lang) if term.casefold() in map(str.casefold, s.phrases)]
        senses = [sense for sense in senses if term in sense.phrases] or senses
        usual = [s for s in senses if ANYWHERE in s.sections or not (s.after or s.before or s.near or s.sections)]
        problems = [sense for sense in senses if sense.label == "DISO"]
        if len(usual or problems or senses) > 1 and not self._families(term):
            raise MednerError(f"{term!r} can mean {' or '.join(s.expansion for s in senses)}; spell it out")
        return next((sense.expansion for sense in usual or problems if len(usual or problems) == 1), term)

    def _worded(self, column: str, term: str, anywhere: bool = False) -> Condition:
        return worded(column, term, self._lists.endings, anywhere)

    def _habit(self, term: str) -> Alternative | None:
        if not (meaning := self.phrasing.meaning(term, self._lists.habits)):
            return None
        habit, *states = meaning.split()
        condition = all_of(where("habit = ?", habit), among("state", states))
        return Alternative(f"{habit}, last recorded as {' or '.join(states)}", [(EvidenceSource.HABITS, condition)])

    def _allergy(self, term: str) -> Alternative | None:
        phrasing, words = self.phrasing, self._lists
        for meaning, phrases, sql in (
            ("no known allergy", words.no_allergy, "state = 'none_known' AND subject = 'Patient'"),
            ("any allergy", words.any_allergy, "affirmed"),
            ("an allergy to any drug", words.drug_allergy, "affirmed AND kind = 'drug'"),
        ):
            if phrasing.is_among(term, phrases):
                return Alternative(meaning, [(EvidenceSource.ALLERGIES, where(sql))])
        allergen = phrasing.after(term, words.allergy_before) or phrasing.before(term, words.allergy_after)
        if not allergen:
            return None
        meaning, conditions = allergen, [self._worded("allergen", allergen, anywhere=True)]
        name, medicines = phrasing.meaning(allergen, words.same_allergen) or allergen, self._drugs.medicines
        if medicine := medicines.named(name) or medicines.misspelt(key_of(name)):
            meaning, coded = self._drugs.named(medicine, "allergen", wider=True)
            conditions.append(coded)
        found = [
            (EvidenceSource.ALLERGIES, all_of(where("affirmed"), any_of(*conditions))),
            (EvidenceSource.PROBLEMS, self._worded("problem", term)),
        ]
        # Such as lactose intolerance. The codes of allergies themselves are too broad to tell one from another.
        if codes := [code for code in self._families(term) if not code.startswith((_STATUS, _INJURY))]:
            found += diagnosed(codes)
        is_known = medicine or self._families(term) or self._linker(allergen).accepted
        return Alternative(f"an allergy or intolerance to {meaning}", found, "" if is_known else allergen)

    def _drug(self, medicine: lists.Medicine) -> Alternative:
        meaning, condition = self._drugs.named(medicine, "drug")
        return Alternative(f"taking {meaning}", [(EvidenceSource.DRUGS, condition)])

    def _misspelt_drug(self, term: str) -> Alternative | None:
        medicine = self._drugs.medicines.misspelt(key_of(term))
        return self._drug(medicine) if medicine else None

    def _problem_or_procedure(self, term: str) -> Alternative | None:
        """A state such as being on dialysis is written both ways."""
        codes = self._families(term)
        procedure = self._procedure(term) if all(code.startswith(_STATUS) for code in codes) else None
        if not codes:
            return procedure or self._kinds_of(term, codes)
        problem = self._kinds_of(term, codes) or self._problem(term, codes)
        if procedure:
            return Alternative(
                f"{problem.meaning}, or {procedure.meaning}", [*problem.conditions, *procedure.conditions]
            )
        return problem

    def _name(self, term: str) -> str:
        choice = self._shelf.book(ICD10CM).whole(term)
        return choice.name if choice and choice.name else term

    def _problem(self, term: str, codes: Sequence[str]) -> Alternative:
        """Its family of codes, and by their words the problems that have no code."""
        book, name = self._shelf.book(ICD10CM), self._name(term)
        own, named = book(term), book(name)
        if own and named and own.code == named.code and not self._families.is_general(term):
            codes = self._families(name) or codes
        words = any_of(self._worded("problem", term), self._worded("name", term), self._worded("problem", name))
        found = [*diagnosed(codes), (EvidenceSource.PROBLEMS, all_of(where("icd10 IS NULL"), words))]
        if all(code.startswith(_STATUS) for code in codes):
            found.append((EvidenceSource.MENTIONS, all_of(where("label = 'DEVI'"), self._worded("text", term))))
        return Alternative(f"the problem {name} ({summarised(codes)})", found)

    def _kinds_of(self, term: str, codes: Sequence[str]) -> Alternative | None:
        """For a bare word such as "dolor", whose kinds are spread over the classification."""
        wording = self._shelf.wording
        if len(stems := wording.stems(term)) != 1 or not wording.is_bare(stems) or stems[0] in wording.modifiers:
            return None
        words = any_of(self._worded("problem", term), self._worded("name", term))
        coded = f", or is under {summarised(codes)}" if codes else ""
        found = [*(diagnosed(codes) if codes else ()), (EvidenceSource.PROBLEMS, words)]
        return Alternative(f"any problem whose name starts with {term!r}{coded}", found)

    def _narrower(self, term: str) -> Alternative | None:
        """For a term with a word that narrows it but leaves its code as it is, as in "asma grave"."""
        book, forms, words = self._shelf.book(ICD10CM), self._shelf.wording.forms, term.split()
        for first, stop in ((first, first + size) for size in (2, 1) for first in range(len(words) - size + 1)):
            word, rest = " ".join(words[first:stop]), " ".join(words[:first] + words[stop:])
            if not self.phrasing.is_among(word, self._lists.qualifiers):
                continue
            own, wider, codes = book(term), book(rest), self._families(rest)
            if own and wider and codes and own.code == wider.code and forms(word)[0] not in forms(self._name(rest)):
                said = all_of(under("icd10", codes), self._worded("problem", word, anywhere=True))
                meaning = f"the problem {self._name(rest)} ({summarised(codes)}), where it is written with {word!r}"
                return Alternative(meaning, [(EvidenceSource.PROBLEMS, any_of(said, self._worded("problem", term)))])
        return None

    def _procedure(self, term: str) -> Alternative | None:
        book, snomed = self._shelf.book(ICD10PCS), self._shelf.snomed
        listed = book(term) if book.whole(term) else None
        is_one = any(found.procedure for found in snomed.terms.exact(book.wording.stems(term)))
        concept = snomed(term, procedure=True) if is_one else None
        if not (listed or concept) or self._thresholds.analytes(term):
            return None
        conditions = [self._worded("procedure", term), self._worded("name", term)]
        conditions += [under("icd10pcs", [listed.code])] if listed else []
        conditions += [where("snomed = ?", concept.code)] if concept else []
        codes = ", ".join(f"{found.system} {found.code}" for found in (listed, concept) if found)
        found = [(EvidenceSource.PROCEDURES, any_of(*conditions))]
        found.append((EvidenceSource.MENTIONS, all_of(where("label = 'PROC'"), self._mentioned(term))))
        return Alternative(f"the procedure {term} ({codes})", found)

    def _mentioned(self, term: str) -> Condition:
        return any_of(self._worded("text", term), self._worded("expansion", term))

    def _test(self, term: str) -> Alternative | None:
        analytes = self._thresholds.analytes(term)
        condition = among("analyte", (analyte.id for analyte in analytes))
        return (
            Alternative(f"any result of {analytes[0].name}", [(EvidenceSource.RESULTS, condition)])
            if analytes
            else None
        )

    @cached_property
    def _linker(self) -> Linker:
        shipped = [DEFAULT] if named_lexicons(self._lang)[DEFAULT].exists() else []
        return assemble_linker(Config(self._lang), open_lexicons(self._lang, shipped))

    def _linked(self, term: str) -> Alternative | None:
        link = self._linker(term)
        if not link.accepted:
            return None
        concept = link.concepts[0]
        condition = any_of(where("code = ?", concept.code), self._mentioned(term))
        return Alternative(
            f"a mention of {concept.name} ({concept.system} {concept.code})", [(EvidenceSource.MENTIONS, condition)]
        )

    def as_words(self, criterion: str) -> Alternative:
        return self._words(self.phrasing.bare(" ".join(criterion.split())))

    def _words(self, term: str) -> Alternative:
        found = [
            (EvidenceSource.MENTIONS, self._worded("text", term, anywhere=True)),
            (EvidenceSource.CONCEPTS, among("code", [term])),
        ]
        return Alternative("no listed term, so a mention with these very words", found, term)

    def suggestions(self, term: str, of_a_test: bool) -> list[str]:
        if of_a_test:
            return self._thresholds.suggestions(term)
        folder = lexicon_folder(self._lang) / "medicines"
        names = [item.term for system in (ICD10CM, ICD10PCS) for item in self._shelf.listed(system)]
        names += [medicine.name for medicine in (*lists.classes(folder), *lists.written(folder))]
        near = process.extract(term, list(dict.fromkeys(names)), scorer=fuzz.ratio, processor=phrase_key, limit=3)
        return [name for name, _, _ in near]
