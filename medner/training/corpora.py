"""Load a recipe's corpora into one label scheme."""

import csv
import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from medner.document import Document
from medner.errors import MednerError
from medner.formats.corpus import read_corpus
from medner.neural.scheme import Scheme
from medner.text.files import decode, read_text
from medner.text.keys import phrase_key
from medner.text.tokens import Segmenter, Tokens
from medner.training.recipe import MAIN, Recipe, Source


@dataclass
class Corpus:
    source: Source
    documents: list[Document]
    tokens: list[Tokens]


def load_corpus(source: Source, data: Path, segment: Segmenter) -> Corpus:
    if not source.layers and not source.scopes:
        documents = [Document(text) for path in source.paths for text in plain_texts(data / path)]
    else:
        documents = read_corpus(data / source.paths[0], source.skip)
        for path in source.paths[1:]:
            documents = _add_layer(documents, read_corpus(data / path))
    for doc in documents:
        for entity in doc.entities:
            entity.label = source.rename.get(entity.label, entity.label)
            entity.score = 1.0  # in corrected output, whatever a person left standing is right
            if not source.attributes:
                entity.attributes.clear()
        doc.entities = [entity for entity in doc.entities if entity.label not in source.ignore]
        doc.relations = [replace(relation, score=1.0) for relation in doc.relations]
        doc.settle()
    return Corpus(source, documents, [segment(doc.text) for doc in documents])


def _add_layer(documents: list[Document], layer: list[Document]) -> list[Document]:
    """Keep the documents that the layer also has, character for character."""
    by_text = {doc.text.rstrip(): doc for doc in layer}
    shared = [doc for doc in documents if doc.text.rstrip() in by_text]
    for doc in shared:
        doc.entities += by_text[doc.text.rstrip()].entities
    return shared


def plain_texts(path: Path) -> Iterator[str]:
    """The `text` of each line of a `.jsonl` file, or of every `.txt` and `.jsonl` under a folder."""
    if not path.exists():
        raise MednerError(f"{path} does not exist")
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.suffix == ".jsonl":
            yield from (json.loads(line)["text"] for line in read_text(file).split("\n") if line.strip())
        elif file.suffix == ".txt":
            yield read_text(file)


def listed_terms(path: Path, column: str) -> set[str]:
    """The keys of the short, wordlike terms in one column of a gzipped table. `|` separates synonyms."""
    lines = decode(gzip.decompress(path.read_bytes())).splitlines()
    rows = csv.DictReader(lines, delimiter="\t" if ".tsv" in path.suffixes else ",")
    keys = {phrase_key(term) for row in rows for term in (row[column] or "").split("|")}
    return {key for key in keys if re.fullmatch(r"[a-zñ]{5,}( [a-zñ]+){0,2}", key)}


def scheme_of(recipe: Recipe, corpora: list[Corpus], hints: list[str]) -> Scheme:
    """Whatever labels, attributes and relations the corpora have."""
    apart = {label for labels in recipe.layers.values() for label in labels}
    marked = [corpus for corpus in corpora if MAIN in corpus.source.layers]
    entities = [entity for corpus in marked for doc in corpus.documents for entity in doc.entities]
    main = sorted({entity.label for entity in entities} - apart)
    if not main:
        raise MednerError("the training corpus has no annotated entities")
    attributes: dict[str, list[str]] = {}
    for name, value in sorted({pair for entity in entities for pair in entity.attributes.items()}):
        attributes.setdefault(name, []).append(value)
    relations = sorted({relation.label for corpus in marked for doc in corpus.documents for relation in doc.relations})
    # Another layer can learn attributes only where it stands beside the main one.
    together = any(source.taught or (MAIN in source.layers and len(source.layers) > 1) for source in recipe.sources)
    beside = [label for name in recipe.layers if name not in recipe.helpers for label in recipe.layers[name]]
    return Scheme({MAIN: main, **recipe.layers}, main + beside * together, attributes, relations, hints)
