"""Fit the linker's ranker on a coded corpus: python -m medner.training.ranker CORPUS OUT.json [ENCODER]."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from medner.assembly import dense_search, linking_rules
from medner.document import Document
from medner.formats.corpus import read_corpus
from medner.linking.candidates import Retriever
from medner.linking.ranking import CONTEXT, Features, describe
from medner.terminology.mining import mine_terms, takes_code
from medner.terminology.store import Store
from medner.text.keys import phrase_key

_FOLDS = 8
THRESHOLD = 0.6


def _examples(documents: Sequence[Document], encoder: str | None) -> Iterator[tuple[Features, bool]]:
    """Each fold's mentions against a lexicon mined from the other folds, as new text meets the shipped lexicon."""
    loosen, guard = linking_rules(documents[0].lang)
    for fold in range(0, _FOLDS, 2):
        store = Store.in_memory("fold", mine_terms([d for i, d in enumerate(documents) if i % _FOLDS != fold]), loosen)
        retriever = Retriever(store, guard, dense_search(encoder, store))
        for doc in documents[fold::_FOLDS]:
            mentions = {(e.text, e.label): e for e in doc.entities if e.concepts and takes_code(e)}
            close = {mention: {item.hit.code for item in retriever.close(mention[0])} for mention in mentions}
            elsewhere = {code for codes in close.values() if len(codes) == 1 for code in codes}
            for number, ((text, label), entity) in enumerate(mentions.items()):
                right = {concept.code for concept in entity.concepts}
                # Similar terms matter where nothing is close; a sample of the other cases is enough.
                found = retriever.close(text) if close[text, label] and number % 8 else retriever.wide(text)
                for item, features in describe(phrase_key(text), label if number % 2 else None, found, loosen):
                    ambiguous = len(close[text, label]) > 1 and features.get("share", 1) < 1
                    yield features | {CONTEXT: float(ambiguous and item.hit.code in elsewhere)}, item.hit.code in right


def fit_weights(documents: Sequence[Document], encoder: str | None = None) -> dict[str, float]:
    """Logistic regression by Newton's method, lightly regularised."""
    examples = list(_examples(documents, encoder))
    names = sorted({name for features, _ in examples for name in features})
    inputs = np.array([[features.get(name, 0.0) for name in names] for features, _ in examples])
    answers = np.array([answer for _, answer in examples], float)
    weights = np.zeros(len(names))
    for _ in range(15):
        guesses = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * (guesses * (1 - guesses))) @ inputs + np.eye(len(names))
        weights -= np.linalg.solve(curvature, inputs.T @ (guesses - answers) + weights)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def main(corpus: str, out: str, encoder: str | None = None) -> None:
    """With an encoder, this fits `dense_weights`; without, `weights`."""
    path = Path(out)
    ranker = json.loads(path.read_bytes()) if path.exists() else {"threshold": THRESHOLD}
    ranker["dense_weights" if encoder else "weights"] = fit_weights(read_corpus(corpus), encoder)
    path.write_text(json.dumps(ranker, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
