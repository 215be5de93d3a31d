"""Load a recipe's corpora into one label scheme."""

import csv
import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from medner.document import Document
from medner.errors import MednerError
from medner.formats.corpus import read_corpus
from medner.formats.medspaner import fold_attribute_spans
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
        documents = documents[:: source.every]
    else:
        documents = read_corpus(data / source.paths[0], source.skip)
        for path in source.paths[1:]:
            documents = _add_layer(documents, read_corpus(data / path))
    for doc in documents:
        for entity in doc.entities:
            entity.label = source.rename.get(entity.label, entity.label)
            if not source.attributes:
                entity.attributes.clear()
        fold_attribute_spans(doc)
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
    # Only a teacher's labels put the other layers beside the main one, with attributes.
    beside = [label for name in recipe.layers if name not in recipe.helpers for label in recipe.layers[name]]
    return Scheme({MAIN: main, **recipe.layers}, main + (beside if recipe.teacher else []), attributes, relations, hints)
