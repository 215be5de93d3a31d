"""Find a code by its name, or by its first characters."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.coding.medicines import lists
from medner.coding.medicines.coder import ATC
from medner.coding.medicines.names import load_medicines
from medner.document import Concept
from medner.labels import SYMPTOM
from medner.pipeline.lexicons import shelf
from medner.rules.loading import has_rules, lexicon_folder
from medner.text.keys import phrase_key
from medner.values.results.analytes import catalogue
from medner.values.results.coder import LOINC

SYSTEMS_OF = {
    "DISO": (ICD10CM,),
    SYMPTOM: (ICD10CM,),
    "Observation": (ICD10CM, LOINC),
    "CHEM": (ATC,),
    "PROC": (LOINC, ICD10PCS),
    "PHYS": (LOINC,),
}
_SHAPES = {
    "UMLS": re.compile(r"C\d{7}"),
    ATC: re.compile(r"[ABCDGHJLMNPRSV]\d\d(?:[A-Z]{1,2}|[A-Z]{2}\d\d)?"),
    ICD10CM: re.compile(r"[A-Z]\d[\dAB](?:\.[\dA-Z]{1,4})?"),
    LOINC: re.compile(r"\d{1,6}-\d"),
    SNOMEDCT: re.compile(r"[1-9]\d{5,17}"),
    ICD10PCS: re.compile(r"(?=.*\d)[\dBCDFGHX][\dA-HJ-NP-Z]{6}"),
}
_WITH_SYSTEM = re.compile(r"([A-Za-z][\w-]*):(\S+)")


class _Name(NamedTuple):
    key: str  # with a space before each word
    concept: Concept


class CodeSearch:
    """The ICD-10, ATC and LOINC names of a language's lists.

    >>> [(found.system, found.code) for found in code_search("es").find("sintrom", "CHEM")][0]
    ('ATC', 'B01AA07')
    """

    def __init__(self, lang: str) -> None:
        named = _named(lang) if has_rules(lang) else ()
        self._names = [_Name(f" {lists.key_of(name.lower())}", concept) for name, concept in named]
        self._by_code = {(name.concept.system, name.concept.code): name.concept for name in reversed(self._names)}

    def find(self, query: str, label: str, most: int = 12) -> list[Concept]:
        """The systems that suit the label come first. A well-formed code counts even if no list has it."""
        query, suited = query.strip(), SYSTEMS_OF.get(label, ())
        if given := _WITH_SYSTEM.fullmatch(query):
            system = given[1].upper()
            return [self._by_code.get((system, given[2].upper())) or Concept(system, given[2])]
        found = [*self._by_shape(query.upper(), suited), *self._by_opening(query.upper()), *self._by_name(query)]
        distinct = {(concept.system, concept.code): concept for concept in reversed(found)}
        ranked = [distinct[key] for key in dict.fromkeys((concept.system, concept.code) for concept in found)]
        return sorted(ranked, key=lambda concept: concept.system not in suited)[:most]

    def exactly(self, words: str, label: str) -> list[Concept]:
        """The code of these very words, if a list of the label's systems has them under one code alone."""
        key, suited = f" {phrase_key(words)}", SYSTEMS_OF.get(label, ())
        found = {
            name.concept.code: name.concept for name in self._names if name.key == key and name.concept.system in suited
        }
        return list(found.values()) if len(found) == 1 else []

    def _by_shape(self, code: str, suited: tuple[str, ...]) -> list[Concept]:
        if ICD10CM in suited and re.fullmatch(r"[A-Z]\d{3,5}", code):
            code = f"{code[:3]}.{code[3:]}"
        systems = [system for system, shape in _SHAPES.items() if shape.fullmatch(code)]
        chosen = [system for system in systems if system in suited] or systems[:1]
        return [self._by_code.get((system, code)) or Concept(system, code) for system in chosen]

    def _by_opening(self, code: str) -> list[Concept]:
        keys = (key for key in self._by_code if key[1].startswith(code)) if re.search(r"\d", code) else ()
        return [self._by_code[key] for key in sorted(keys)]

    def _by_name(self, query: str) -> list[Concept]:
        """Each word of the query starts a word of the name. Shorter names say less besides, and come first."""
        words = [f" {word}" for word in phrase_key(query).split()]
        names = self._names if words else []
        for word in words:
            names = [name for name in names if word in name.key]
        return [name.concept for name in sorted(names, key=lambda name: len(name.key))]


def _named(lang: str) -> Iterator[tuple[str, Concept]]:
    for system in (ICD10CM, ICD10PCS):
        yield from ((item.term, Concept(system, item.code, item.name)) for item in shelf(lang).listed(system))
    for key, names in catalogue(lang).names.items():
        yield from (
            (key, Concept(LOINC, name.analyte.loinc, name.analyte.name)) for name in names if name.analyte.loinc
        )
    folder, medicines = lexicon_folder(lang) / "medicines", load_medicines(lang)
    written = (medicines.named(medicine.name) or medicine for medicine in lists.written(folder))
    for medicine in (*written, *lists.classes(folder), *lists.registered(folder)):
        yield from ((medicine.name, Concept(ATC, code, medicine.ingredients)) for code in medicine.codes)


code_search = cache(CodeSearch)
