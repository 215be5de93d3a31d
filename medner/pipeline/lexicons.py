"""Lexicons to term matchers and a linker."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from medner.coding.codebook.coder import ClinicalCoder
from medner.coding.codebook.hierarchy import Families
from medner.coding.codebook.settings import CodingWords
from medner.coding.codebook.shelf import Shelf
from medner.coding.codebook.suggestions import Suggestions
from medner.coding.codebook.wording import Wording
from medner.coding.linking.candidates import Retriever
from medner.coding.linking.crossmaps import CrossMapper
from medner.coding.linking.dense import DenseIndex, Encoder, GramEncoder
from medner.coding.linking.guard import Guard, GuardSettings
from medner.coding.linking.linker import Linker
from medner.coding.linking.ranking import CONTEXT
from medner.coding.medicines.coder import AtcCodes
from medner.coding.stage import Coder
from medner.coding.terminology.library import DEFAULT, open_lexicon
from medner.coding.terminology.loose import Loosener, LooseSettings
from medner.coding.terminology.store import Spelling, Store
from medner.config import Config
from medner.disk import Toml
from medner.errors import MednerError, extra
from medner.labels import UNLABELLED_TERM
from medner.pipeline.models import choose_device
from medner.recognition.listed import ListedTerms
from medner.recognition.terms import TermMatches
from medner.resources import data_folder
from medner.rules.loading import LINKING, language_folder, lexicon_folder
from medner.rules.schema import RuleBook
from medner.text.phrases import PhraseMatcher
from medner.validation import checked, fits
from medner.values.results.coder import AnalyteCoder

ENCODER, RANKER = "encoder.npy", "ranker.json"
# A ranker that accepts only a term that is spelt as the mention is, and has one meaning.
_EXACT_ONLY = {"weights": {"exact": 2, "sole": 2, "other_label": -9, CONTEXT: 0}, "threshold": 0.95}


@dataclass(frozen=True)
class _LinkingFile:
    loose: LooseSettings
    guard: GuardSettings


def linking_rules(lang: str) -> tuple[Loosener, Guard]:
    settings = Toml(language_folder(lang) / LINKING)
    checked(_LinkingFile, settings, settings)
    return Loosener(settings["loose"]), Guard(settings["guard"])


@cache
def coding_rules(lang: str) -> CodingWords:
    file = Toml(language_folder(lang) / "coding" / "words.toml")
    return checked(CodingWords, file, file)


@cache
def shelf(lang: str) -> Shelf:
    loosen, guard = linking_rules(lang)
    return Shelf(data_folder("lexicons"), lexicon_folder(lang), Wording(coding_rules(lang), loosen), guard)


def listed_terms(lang: str, has_model: bool) -> ListedTerms:
    return ListedTerms(shelf(lang), coding_rules(lang), has_model)


def families(lang: str) -> Families:
    file = Toml(language_folder(lang) / "coding" / "families.toml")
    for term, codes in file.items():
        if not fits(codes, list[str]):
            raise MednerError(f"{file.path}: the codes of {term!r} must be a [list], each item text in quotes")
    return Families(shelf(lang), file)


def open_lexicons(lang: str, names: Sequence[str]) -> list[Store]:
    loosen, _ = linking_rules(lang)
    return [open_lexicon(name, lang, loosen) for name in dict.fromkeys(names)]


def assemble_linker(config: Config, stores: Sequence[Store], encoder: str | None = None) -> Linker:
    folder, (_, guard) = lexicon_folder(config.lang), linking_rules(config.lang)
    if not (folder / RANKER).exists():
        return exact_linker(config, stores, guard)
    encode: Encoder = GramEncoder.stored(folder / ENCODER)
    if encoder:
        with extra("torch", "a hub encoder"):
            from medner.coding.linking.hub_encoder import HubEncoder
        encode = HubEncoder(encoder, choose_device(config.device))
    ranker, has_default = json.loads((folder / RANKER).read_bytes()), any(store.name == DEFAULT for store in stores)
    return linker_of(config, stores, guard, encode, ranker, shelf(config.lang) if has_default else None)


def exact_linker(config: Config, stores: Sequence[Store], guard: Guard) -> Linker:
    """For a language that has no term encoder or ranker."""
    return linker_of(config, stores, guard, GramEncoder(lambda: np.zeros((1, 1), np.int8)), _EXACT_ONLY)


def linker_of(
    config: Config,
    stores: Sequence[Store],
    guard: Guard,
    encode: Encoder,
    ranker: Mapping[str, Any],
    codebooks: Shelf | None = None,
) -> Linker:
    retrievers = [Retriever(store, guard, DenseIndex(encode, store)) for store in stores if store.meta["kept"]["terms"]]
    mapper = CrossMapper(stores, config.systems)
    asked = list(filter(mapper.wants, ClinicalCoder.systems)) if config.systems else []
    return Linker(retrievers, ranker, mapper, Suggestions(codebooks, asked) if codebooks else None)


def coders(book: RuleBook) -> list[Coder]:
    """What gives the hospitals' codes, in the order that they follow a lexicon's in `concepts`."""
    return [
        AtcCodes(book),
        AnalyteCoder(book),
        ClinicalCoder(shelf(book.lang)),
    ]


def term_matchers(stores: Sequence[Store], has_model: bool) -> Iterator[tuple[TermMatches, set[str]]]:
    """The user's own terms override the model. Beside a model, a mined lexicon offers only its most
    reliable terms, and an imported terminology only codes."""
    for store in stores:
        own = store.meta.get("recognise", False)
        if own or store.meta.get("mined") or not has_model:
            spellings = store.spellings(0.9, 5) if has_model and not own else store.spellings(0.4)
            if not own:
                spellings = {key: found for key, found in spellings.items() if all(item.label for item in found)}
            labels = {item.label or UNLABELLED_TERM for found in spellings.values() for item in found}
            yield TermMatches(store.name, PhraseMatcher(spellings), "override" if own else "fill"), labels
        if has_model and store.meta.get("mined") and not own:
            yield TermMatches(store.name, PhraseMatcher(_list_items(store)), "fill", only_items=True), set()


def _list_items(store: Store) -> dict[str, list[Spelling]]:
    """The corpora have few bare lists, so a model can miss their items. "Diabetes" counts as unreliable only because
    it mostly stands in a longer name, which it does not when it is alone on its line."""
    found = store.spellings(0.1, 5).items()
    return {key: spellings for key, spellings in found if all(item.label in ("DISO", "CHEM") for item in spellings)}
