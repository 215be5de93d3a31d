"""Annotate a Hugging Face dataset, or use one as a corpus."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

from datasets import Dataset, Features, Value

from medner.config import configure
from medner.document import Document
from medner.formats.datasets import class_names, parse_rows, to_table
from medner.integrations.rows import DOCUMENT, ERROR, annotate_rows, shared_pipeline
from medner.resources import VERSION


def annotate(
    dataset: Dataset,
    text_column: str = "text",
    date_column: str | None = None,
    num_proc: int | None = None,
    **settings: Any,
) -> Dataset:
    """Add `medner`, each row's document as JSON, and `medner_error`, why a row has none."""
    config = configure(**settings)

    def annotate_batch(batch: dict[str, list[Any]], versions: object) -> dict[str, list[str | None]]:
        return annotate_rows(config, batch[text_column], batch[date_column] if date_column else repeat(None))

    # `map` caches by its arguments, so a new model or rule file must be among them.
    versions = (VERSION, shared_pipeline(config).fingerprints)
    features = Features({**dataset.features, DOCUMENT: Value("string"), ERROR: Value("string")})
    return dataset.map(
        annotate_batch,
        batched=True,
        batch_size=100,
        num_proc=num_proc,
        features=features,
        fn_kwargs={"versions": versions},
    )


def to_documents(dataset: Dataset) -> list[Document]:
    """The documents of a dataset of tokens and tags, of texts and spans, or in BigBIO's schema."""
    names = class_names(dataset.features.to_dict())
    return [reading.document() for reading in parse_rows(dataset.with_format(None), names, "the dataset")]


def from_documents(documents: Iterable[Document]) -> Dataset:
    """A row a document, with its spans and, for a token classifier, `tokens` and `ner_tags`."""
    return Dataset(to_table(documents))
