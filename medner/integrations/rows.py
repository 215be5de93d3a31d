"""Annotate the rows of a table, in whatever process holds them."""

import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from medner.assembly import assemble
from medner.config import Config
from medner.document import Document
from medner.errors import describe
from medner.pipeline import Pipeline

DOCUMENT, ERROR = "medner", "medner_error"  # the columns that are added

_loading = threading.Lock()
_assembled = lru_cache(maxsize=2)(assemble)


def shared_pipeline(config: Config) -> Pipeline:
    """Loaded once in each process."""
    with _loading:
        return _assembled(config)


def annotate_rows(config: Config, texts: Iterable[Any], dates: Iterable[Any]) -> Iterator[tuple[Document | None, str | None]]:
    """Each row's document, or why it has none. A missing text has neither."""
    pipeline = shared_pipeline(config)
    for text, date in zip(texts, dates, strict=False):
        try:
            yield None if text is None else pipeline(text, date), None
        except Exception as error:
            yield None, describe(error)
