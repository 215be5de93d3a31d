"""The error that medner raises for something the user can put right."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class MednerError(ValueError):
    """Says what was wrong, where, and what to do. It never quotes a patient's text.

    `private` adds what may name a patient, such as a file's name. Only a terminal shows it.
    """

    def __init__(self, message: str, private: str = "") -> None:
        super().__init__(message)
        self.private = private


class EndpointError(MednerError):
    """A language model's server gave no usable answer about a document."""


def describe(error: BaseException) -> str:
    """Any error, safe for a log: another library's message may quote the text, so only its kind and place are given."""
    if isinstance(error, MednerError):
        return str(error)
    places = traceback.extract_tb(error.__traceback__)[-1:]
    return type(error).__name__ + "".join(f" in {Path(place.filename).name}, line {place.lineno}" for place in places)


@contextmanager
def extra(name: str, purpose: str) -> Iterator[None]:
    """Around the imports of something that needs an optional extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MednerError(
            f'{purpose} needs {error.name}: install medner with its "{name}" extra, medner[{name}]'
        ) from None
