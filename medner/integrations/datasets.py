"""Annotate a Hugging Face dataset."""

from itertools import repeat
from typing import Any

from datasets import Dataset, Features, Value

from medner.config import configure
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
