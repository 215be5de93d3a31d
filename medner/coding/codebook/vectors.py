"""What was learned of a code system: a sparse vector of stems for each way that a code was written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medner.coding.codebook.wording import Stems

Integers = NDArray[np.int32]


class TermOrigin(IntEnum):
    LISTED = 0  # the written lists
    CORPUS = 1  # what coders gave the code to
    TERMINOLOGY = 2  # the words that a terminology describes the code in
    BRIDGED = 3  # a synonym of one of those, by another code system


class Vector(NamedTuple):
    stems: Stems
    code: str
    source: TermOrigin
    name: str = ""
    uses: int = 0  # documents in which these stems had this code
    seen: int = 0  # documents in which they had any
    procedure: bool = False  # for a system that has both problems and procedures


@dataclass(frozen=True)
class Vectors:
    """Vectors as parallel columns. `stems` holds each one's `sizes` places in the `vocabulary`, end to end."""

    vocabulary: list[str]
    codes: list[str]
    names: list[str]
    stems: Integers
    sizes: Integers
    sources: Integers
    uses: Integers
    seen: Integers
    procedures: Integers

    @classmethod
    def of(cls, vectors: Sequence[Vector], words: Iterable[str] = ()) -> Vectors:
        """`words` open the vocabulary, whether or not a vector has them."""
        stems = list(chain.from_iterable(vector.stems for vector in vectors))
        places = dict(zip(dict.fromkeys(chain(words, stems)), count()))
        numbers = (
            list(map(places.__getitem__, stems)),
            [len(vector.stems) for vector in vectors],
            [vector.source for vector in vectors],
            [vector.uses for vector in vectors],
            [vector.seen for vector in vectors],
            [vector.procedure for vector in vectors],
        )
        texts = list(places), [vector.code for vector in vectors], [vector.name for vector in vectors]
        return cls(*texts, *(np.array(column, np.int32) for column in numbers))

    def extended(self, vectors: Sequence[Vector]) -> Vectors:
        more = Vectors.of(vectors, self.vocabulary)
        numbers = (np.concatenate([getattr(self, name), getattr(more, name)]) for name in _NUMBERS)
        return Vectors(more.vocabulary, self.codes + more.codes, self.names + more.names, *numbers)

    def save(self, path: Path) -> None:
        texts = {name: np.frombuffer("\n".join(getattr(self, name)).encode(), np.uint8) for name in _TEXTS}
        np.savez_compressed(path, allow_pickle=False, **texts, **{name: getattr(self, name) for name in _NUMBERS})

    @classmethod
    def load(cls, path: Path) -> Vectors:
        with np.load(path, allow_pickle=False) as stored:
            vocabulary, codes, names = (stored[name].tobytes().decode().split("\n") for name in _TEXTS)
            return cls(vocabulary, codes, names, *(stored[name] for name in _NUMBERS))


_COLUMNS = [field.name for field in fields(Vectors)]
_TEXTS, _NUMBERS = _COLUMNS[:3], _COLUMNS[3:]
