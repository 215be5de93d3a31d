"""Make every language's codebooks, and with --rankers the rankers that they share.

python -m medner.workbench.codebooks DATA [--rankers] [--encoders]
"""

import argparse
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from medner.coding.codebook.book import Codebook
from medner.coding.codebook.lists import Listed, save_readings
from medner.coding.codebook.ranking import Ranker
from medner.coding.codebook.search import DenseSearch
from medner.coding.codebook.shelf import ENCODER, EQUIVALENTS, RANKERS, READINGS, USAGE, WIDE, Shelf
from medner.coding.codebook.snomed import WideSearch
from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.coding.codebook.terms import Terms
from medner.coding.codebook.usage import Usage
from medner.coding.codebook.vectors import TermOrigin, Vector, Vectors
from medner.coding.linking.dense import GramEncoder
from medner.coding.terminology.library import DEFAULT
from medner.coding.terminology.store import StoredTerm
from medner.pipeline.lexicons import open_lexicons, shelf
from medner.workbench.codebooks import sources
from medner.workbench.codebooks.fitting import CodedMention, Example, examples, fit, wide_examples
from medner.workbench.codebooks.learning import Classification, foreign_names, snomed_vectors
from medner.workbench.codebooks.sources import Coded
from medner.workbench.codebooks.tables import write_steps
from medner.workbench.codebooks.usage import cases_with, shares
from medner.workbench.training.synonyms import tune_on_synonyms

_FOLDS, _ENCODED_FOLDS = 5, 2
_ENCODER_SHAPE = 1 << 14, 128
_LEXICON_SYSTEM = {"es": "UMLS", "en": "MeSH"}
_LEAST_SEEN = 3  # a word that real text has this often is no misspelling
_NO_RANKER = Ranker([[[0.0]], [[0.0]]])


def _fold(name: str) -> int:
    return zlib.crc32(name.encode()) % _FOLDS


@dataclass(frozen=True)
class Maker:
    """One language's codebooks. A `fold` is the part of the documents and lists to leave out."""

    data: Path
    lang: str

    @cached_property
    def shelf(self) -> Shelf:
        return shelf(self.lang)

    @cached_property
    def classifications(self) -> dict[str, Classification]:
        in_use = frozenset([item.code for item in self.shelf.listed(ICD10PCS)] + [coded.code for coded in self.coded])
        systems = ICD10CM, ICD10PCS
        return {name: Classification(self.data, name, self.lang, self.shelf.wording, in_use) for name in systems}

    @cached_property
    def coded(self) -> list[Coded]:
        return [*sources.codiesp(self.data, "train"), *sources.linked(self.data, "train")] if self.lang == "es" else []

    @cached_property
    def ontology(self) -> list[tuple[str, str]]:
        return list(sources.ontology_terms(self.data, SNOMEDCT, self.lang))

    @cached_property
    def _english_ontology(self) -> list[tuple[str, str]]:
        return list(sources.ontology_terms(self.data, SNOMEDCT, "en")) if self.lang != "en" else []

    @cached_property
    def _lexicon_terms(self) -> list[StoredTerm]:
        [store] = open_lexicons(self.lang, [DEFAULT])
        return store.with_keys(store.keys())

    def listed(self, system: str, fold: int | None) -> list[Listed]:
        return [item for item in self.shelf.listed(system) if fold is None or not _is_held_out(item, fold)]

    def vectors(self, system: str, fold: int | None = None) -> list[Vector]:
        wording, mentions = self.shelf.wording, [m for m in self.coded if _fold(m.document) != fold]
        linked = [mention for mention in mentions if mention.system == SNOMEDCT]
        if system == SNOMEDCT:
            lists = {False: self.shelf.listed(ICD10CM), True: self.shelf.listed(ICD10PCS)}
            own = snomed_vectors(linked, self.ontology, lists, wording)
            return own + foreign_names(self._english_ontology, own, wording)
        classification = self.classifications[system]
        learned = classification.mined(mentions) + classification.described
        written = [
            Vector(wording.classified(item.stems), item.code, TermOrigin.LISTED) for item in self.listed(system, fold)
        ]
        maps = sources.distemist_icd10(self.data) if system == ICD10CM else {}
        return [*learned, *classification.bridged(linked, learned + written, maps)]

    def write(self) -> None:
        self.shelf.folder.mkdir(exist_ok=True)
        (self.shelf.folder / READINGS).unlink(missing_ok=True)
        save_readings(self.shelf.folder / READINGS, [*self.shelf.listed(ICD10CM), *self.shelf.listed(ICD10PCS)])
        counts = sources.word_counts(self.data, self.lang, self.shelf.wording)
        words = sorted(word for word, count in counts.items() if count >= _LEAST_SEEN)
        for system in (ICD10CM, ICD10PCS, SNOMEDCT):
            Vectors.of(self.vectors(system), words).save(self.shelf.vectors_path(system))
        (self.shelf.folder / EQUIVALENTS).write_text("".join(self._equivalents()), encoding="utf-8")
        for system, classification in self.classifications.items():
            write_steps(self.shelf.steps_path(system), classification.steps)

    def usage(self) -> Usage:
        """It needs the codebooks that `write` and the rankers make."""
        wording, coded = self.shelf.wording, defaultdict(set)
        texts = {case: wording.forms(text) for case, text in sources.cases(self.data, "train")}
        for mention in self.coded:
            coded[mention.code].add(mention.document)
        mentioned: dict[tuple[str, frozenset[str]], set[str]] = {}
        for system in (ICD10CM, ICD10PCS):
            marked = (m for m in self.coded if m.procedure == (system == ICD10PCS))
            spellings = [item.term for item in self.shelf.listed(system)] + [m.text for m in marked]
            mentioned |= cases_with(self.shelf.book(system), spellings, texts)
        return Usage(shares(mentioned, coded))

    def _equivalents(self) -> Iterator[str]:
        """Each listed name that the ontologies give one code in the system of the language's lexicon."""
        system, codes = _LEXICON_SYSTEM[self.lang], defaultdict(set)
        for code, term in sources.ontology_terms(self.data, system, self.lang):
            codes[frozenset(self.shelf.wording.stems(term))].add(code)
        for name in sorted({item.name for item in self.shelf.listed(ICD10CM)}):
            if len(found := codes[frozenset(self.shelf.wording.stems(name))]) == 1:
                yield f"{name}\t{system}\t{min(found)}\n"

    def terms(self, system: str, fold: int) -> Terms:
        vectors = Vectors.of(self.vectors(system, fold), self.shelf.learned(system).vocabulary)
        return Terms(vectors, self.listed(system, fold), self.shelf.wording, self.shelf.guard, self.shelf.is_word)

    def book(self, system: str, fold: int) -> Codebook:
        return Codebook(system, self.terms(system, fold), _NO_RANKER, self.classifications[system].refinement)

    def questions(self, system: str, fold: int) -> Iterator[CodedMention]:
        held_out = [m for m in self.coded if m.system == system and _fold(m.document) == fold]
        if system == SNOMEDCT:
            yield from (CodedMention(m.text, {m.code}) for m in held_out)
            return
        yield from self._marked_mentions(system, held_out)
        yield from (
            CodedMention(item.term, {item.code}) for item in self.shelf.listed(system) if _is_held_out(item, fold)
        )

    def _marked_mentions(self, system: str, evidence: Sequence[Coded]) -> Iterator[CodedMention]:
        """The same cases' mentions as other annotators marked them, which is how a model finds them.

        Coders passed over many true findings, but a procedure without evidence mostly has no code.
        """
        by_document = defaultdict(list)
        for coded in evidence:
            by_document[coded.document].append(coded)
        for corpus in ("distemist", "symptemist") if system == ICD10CM else ("medprocner",):
            for document, _, ((start, end), *_), text, _ in sources.brat(self.data, corpus, "train"):
                if document in by_document:
                    near = [c for c in by_document[document] if any(a < end and start < b for a, b in c.spans)]
                    yield CodedMention(text, _outermost(near), system == ICD10CM and not near)

    def examples(self, system: str) -> list[Example]:
        return [e for fold in range(_FOLDS) for e in examples(self.book(system, fold), self.questions(system, fold))]

    def encoder(self, fold: int | None = None) -> NDArray[np.int8]:
        """Every system's synonyms teach it, and SNOMED CT's are the finest."""
        synonyms = defaultdict(set)
        for system in (ICD10CM, ICD10PCS, SNOMEDCT):
            for vector in self.vectors(system, fold):
                synonyms[system, vector.code].add(" ".join(vector.stems))
        for item in (*self.shelf.listed(ICD10CM), *self.shelf.listed(ICD10PCS)):
            synonyms[item.code, item.name].add(" ".join(sorted(item.stems)))
        for hit in self._lexicon_terms:
            synonyms[hit.system, hit.code].add(" ".join(sorted(self.shelf.wording.stems(hit.key))))
        return tune_on_synonyms((keys - {""} for keys in synonyms.values()), *_ENCODER_SHAPE)

    def wide_examples(self) -> Iterator[Example]:
        for fold in range(_ENCODED_FOLDS):
            terms, table = self.terms(SNOMEDCT, fold), self.encoder(fold)
            search = WideSearch(terms, DenseSearch(terms.search, GramEncoder(table.view)), _NO_RANKER)
            yield from wide_examples(search, self.shelf.wording, self.questions(SNOMEDCT, fold))


def _outermost(evidence: Sequence[Coded]) -> set[str]:
    """Coders often code "dolor" as well as the "dolor abdominal" that it is in. Only the latter is the mention's."""
    words = [(coded.code, set(coded.text.lower().split())) for coded in evidence]
    return {code for code, own in words if not any(own < other for _, other in words)}


def _is_held_out(item: Listed, fold: int) -> bool:
    """Some variants, and some whole rows: a note's term may be new in either way."""
    return _fold(item.name if len(item.name) % 3 == 0 else item.term) == fold


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lang", nargs="+", default=["es", "en"])
    parser.add_argument("--rankers", action="store_true", help="fit the rankers again, on the Spanish corpora")
    parser.add_argument("--encoders", action="store_true", help="tune the encoders again, and fit their ranker")
    options = parser.parse_args()
    for lang in options.lang:
        maker = Maker(options.data, lang)
        maker.write()
        if options.encoders:
            np.save(maker.shelf.folder / ENCODER, maker.encoder())
        if lang == "es":
            layers = {system: fit(maker.examples(system)) for system in (ICD10CM, ICD10PCS) if options.rankers}
            layers |= {WIDE: fit(list(maker.wide_examples()))} if options.encoders else {}
            path = maker.shelf.lexicons / RANKERS
            path.write_text(json.dumps(json.loads(path.read_bytes()) | layers) + "\n")
            maker.usage().save(maker.shelf.folder / USAGE)


if __name__ == "__main__":
    main()
