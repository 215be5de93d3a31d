"""Fit a codebook's ranker on mentions that the codebook has not seen."""

import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from medner.coding.codebook.book import Codebook
from medner.coding.codebook.snomed import WideSearch
from medner.coding.codebook.systems import CATEGORY
from medner.coding.codebook.wording import Wording

Example = tuple[list[float], tuple[bool, bool]]

_HIDDEN, _EPOCHS = 24, 30


class CodedMention(NamedTuple):
    mention: str
    right: set[str]
    may_be_coded: bool = False  # coders passed over it, so only a term that says more is known to be wrong


def examples(book: Codebook, questions: Iterable[CodedMention]) -> Iterator[Example]:
    """Each candidate's features, and whether its code and its category are right."""
    for text, right, may_be_coded in questions:
        stems = book.wording.stems(text)
        mention, candidates = (None, []) if book.is_listed(stems) else book.chooser.candidates(stems)
        if not mention:
            continue
        categories = {code[:CATEGORY] for code in right}
        for term, features in book.chooser.describe(mention, candidates):
            if not (may_be_coded and term.stems <= mention.said):
                code = book.refined(term.code, stems, term.is_listed)
                yield features, (code in right, code[:CATEGORY] in categories)


def wide_examples(search: WideSearch, wording: Wording, questions: Iterable[CodedMention]) -> Iterator[Example]:
    """SNOMED CT has no categories, so both answers are the same."""
    for text, right, _ in questions:
        for term, features in search.described(wording.stems(text)):
            yield features, (term.code in right, term.code in right)


def fit(found: list[Example]) -> list[list[list[float]]]:
    """The layers of a `Ranker`."""
    inputs, answers = np.array([features for features, _ in found], float), np.array([answer for _, answer in found])
    network = MLPClassifier(
        (_HIDDEN,), alpha=0.03, batch_size=256, learning_rate_init=0.003, max_iter=_EPOCHS, tol=0, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it stops early on purpose
        network.fit(inputs, answers)
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    return [np.vstack([weights, bias]).round(3).tolist() for weights, bias in layers]
