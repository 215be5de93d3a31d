"""`lang = "auto"`: a pipeline for each language, and each text goes to its own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby

from medner.config import AUTO
from medner.document import Document
from medner.draft import Inventory
from medner.errors import MednerError
from medner.pipeline.runner import Pipeline, check_text
from medner.rules.languages import likeliest_language


@dataclass(frozen=True, repr=False)
class ByLanguage(Pipeline):
    """A text that shows no language goes to the first."""

    pipelines: Mapping[str, Pipeline] = field(default_factory=dict)

    def for_text(self, text: str) -> Pipeline:
        return self.pipelines[likeliest_language(check_text(text), list(self.pipelines))]

    def attempt(self, texts: Iterable[str | Document]) -> Iterator[Document | MednerError]:
        if isinstance(texts, str | bytes):
            raise TypeError("pipe takes several texts; call the pipeline itself with one")
        documents = (item if isinstance(item, Document) else Document(item) for item in texts)
        for lang, run in groupby(documents, lambda doc: self.for_text(doc.text).config.lang):
            yield from self.pipelines[lang].attempt(run)

    def revise(self, doc: Document, *, keep_values: bool = False) -> None:
        (self.pipelines.get(doc.lang) or self.for_text(doc.text)).revise(doc, keep_values=keep_values)


def by_language(pipelines: Sequence[Pipeline]) -> Pipeline:
    first = pipelines[0]
    together = replace(
        first,
        config=replace(first.config, lang=AUTO),
        inventory=reduce(Inventory.joined, (pipeline.inventory for pipeline in pipelines)),
        fingerprints={
            f"{pipeline.config.lang} {name}": fingerprint
            for pipeline in pipelines
            for name, fingerprint in pipeline.fingerprints.items()
        },
    )
    return ByLanguage(**vars(together), pipelines={pipeline.config.lang: pipeline for pipeline in pipelines})
