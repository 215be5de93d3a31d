"""A language's codebooks, each read from its files when it is first needed."""

import gzip
from functools import cache, cached_property
from pathlib import Path

from medner.coding.codebook.book import Codebook
from medner.coding.codebook.lists import Listed, load_readings, read_lists
from medner.coding.codebook.ranking import Ranker
from medner.coding.codebook.refinement import Refinement
from medner.coding.codebook.search import DenseSearch
from medner.coding.codebook.snomed import SnomedBook, WideSearch
from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.coding.codebook.terms import Terms
from medner.coding.codebook.usage import Usage
from medner.coding.codebook.vectors import Vectors
from medner.coding.codebook.wording import Wording
from medner.coding.linking.dense import GramEncoder
from medner.coding.linking.guard import Guard
from medner.document import Concept

RANKERS = "rankers.json"  # beside the languages' folders: no feature depends on the language
WIDE = "SNOMEDCT, with the encoder"
ENCODER, READINGS, EQUIVALENTS, USAGE = "encoder.npy", "readings.tsv.gz", "equivalents.tsv", "usage.tsv"
_REAL_WORDS = "words/forms.txt.gz"  # beside the weights, whose licence it has
_LISTS = {ICD10CM: "problems", ICD10PCS: "procedures"}


class Shelf:
    def __init__(self, lexicons: Path, language: Path, wording: Wording, guard: Guard) -> None:
        self.lexicons, self.wording, self.guard = lexicons, wording, guard
        self.folder, self._lists = language / "codebooks", language / "terms"
        self.real_words_path = language / _REAL_WORDS
        self.listed, self.book = cache(self._read_lists), cache(self._open)

    def vectors_path(self, system: str) -> Path:
        return self.folder / f"{system.lower()}.npz"

    def steps_path(self, system: str) -> Path:
        return self.folder / f"{system.lower()}-steps.tsv"

    def learned(self, system: str) -> Vectors:
        path = self.vectors_path(system)
        return Vectors.load(path) if path.exists() else Vectors.of([])

    def _terms(self, system: str) -> Terms:
        return Terms(self.learned(system), self.listed(system), self.wording, self.guard, self.is_word)

    @cached_property
    def snomed(self) -> SnomedBook:
        return SnomedBook(self._terms(SNOMEDCT))

    @cached_property
    def wide(self) -> WideSearch | None:
        """None, for a language without an encoder."""
        if not (self.folder / ENCODER).exists():
            return None
        terms, encode = self.snomed.terms, GramEncoder.stored(self.folder / ENCODER)
        return WideSearch(terms, DenseSearch(terms.search, encode), Ranker.load(self.lexicons / RANKERS, WIDE))

    @cached_property
    def usage(self) -> Usage:
        return Usage.load(self.folder / USAGE)

    @cached_property
    def _equivalents(self) -> dict[str, Concept]:
        path = self.folder / EQUIVALENTS
        rows = (line.split("\t") for line in (path.read_text(encoding="utf-8").splitlines() if path.exists() else []))
        return {name: Concept(system, code, name) for name, system, code in rows}

    def equivalent(self, name: str) -> Concept | None:
        """The UMLS or MeSH concept that an open ontology gives a listed name."""
        return self._equivalents.get(name)

    @cached_property
    def _readings(self) -> dict[str, str]:
        return load_readings(self.folder / READINGS)

    @cached_property
    def _real_words(self) -> frozenset[str]:
        path = self.real_words_path
        return frozenset(gzip.decompress(path.read_bytes()).decode().split() if path.exists() else ())

    def is_word(self, form: str) -> bool:
        """Whether general text has this form, so that it is not to be taken for a slip."""
        return form in self._real_words

    def _read_lists(self, system: str) -> list[Listed]:
        return read_lists(self._lists / _LISTS[system], self.wording, self._readings) if system in _LISTS else []

    def _open(self, system: str) -> Codebook:
        ranker = Ranker.load(self.lexicons / RANKERS, system)
        refine = Refinement.load(self.steps_path(system), self.wording)
        return Codebook(system, self._terms(system), ranker, refine)
