"""The Pipeline, which runs texts through its models and stages."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from medner.config import Config
from medner.document import Document
from medner.draft import Draft, Inventory, Model, Step
from medner.errors import MednerError
from medner.facts.table import AnyTable
from medner.rules.languages import wrong_language
from medner.text.dates import DAY_FIRST, note_date
from medner.text.tokens import Tokens

LONGEST_TEXT = 20_000_000  # characters


@dataclass(frozen=True)
class Pipeline:
    """Call it with a text, or `pipe` many through it. Threads may share one."""

    config: Config
    segment: Callable[[str], Tokens]
    models: Sequence[Model]
    steps: Sequence[Step]
    tables: Sequence[AnyTable]  # of `doc.records`
    inventory: Inventory
    fingerprints: Mapping[str, str]  # of each model, lexicon and set of rules
    characters_at_once: int = 0  # above 0, it works on several texts together, and one process should drive it
    date_order: str = DAY_FIRST  # of a note's own date, when it is given as text

    @cached_property
    def lang(self) -> str:
        """The language's code, which names its folder."""
        return Path(self.config.lang).name

    def __repr__(self) -> str:
        return f"Pipeline({self.config})"

    def __call__(self, text: str, date: datetime.date | str | None = None, id: str | None = None) -> Document:
        """`date` is the note's own, which relative dates such as "hace dos días" count from."""
        check_text(text)
        return next(self.pipe([Document(text, id, date=note_date(date, self.for_text(text).date_order))]))

    def for_text(self, text: str) -> "Pipeline":
        """The pipeline that reads this text, which is another only under `lang="auto"`."""
        return self

    def pipe(self, texts: Iterable[str | Document]) -> Iterator[Document]:
        """Lazily and in order. Of a Document, the text, id, date and meta are read; it is left as it is."""
        for result in self.attempt(texts):
            if isinstance(result, MednerError):
                raise result
            yield result

    def attempt(self, texts: Iterable[str | Document]) -> Iterator[Document | MednerError]:
        """As `pipe`, but a text in another language, or on which a language model failed, gives
        its error, and the others go on."""
        if isinstance(texts, str | bytes):
            raise TypeError("pipe takes several texts; call the pipeline itself with one")
        drafts: list[Draft] = []
        size = 0
        for item in texts:
            given = item if isinstance(item, Document) else Document(item)
            check_text(given.text)
            date = note_date(given.date, self.date_order)
            doc = Document(given.text, given.id, self.lang, date, meta=dict(given.meta))
            drafts.append(Draft(doc, self.segment(doc.text), failure=wrong_language(doc.text, doc.lang)))
            size += len(doc.text) + 1
            if size > self.characters_at_once:
                yield from self._finish(drafts)
                drafts, size = [], 0
        yield from self._finish(drafts)

    def revise(self, doc: Document, *, keep_values: bool = False) -> None:
        """After its entities were corrected, bring a document's numbering, values and records up to date.

        `keep_values` saves time where only attributes or codes have changed.
        """
        draft = Draft.reopened(doc, self.segment(doc.text))
        doc.settle()
        for entity in () if keep_values else doc.entities:
            entity.value = None
            entity.why.pop("value", None)
        for step in self.steps:
            if step.derived and not (keep_values and step.sets_values):
                step.run(draft)

    def place_of(self, name: str) -> int:
        """Where the stage of this name stands among the `steps`."""
        return [step.name for step in self.steps].index(name)

    def _finish(self, drafts: list[Draft]) -> Iterator[Document | MednerError]:
        for model in self.models:
            model([draft for draft in drafts if not draft.failure])
        for draft in drafts:
            if not draft.failure:
                for step in self.steps:
                    step.run(draft)
            yield draft.failure or draft.doc


def check_text(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"the text must be a str, not {type(text).__name__}")
    if len(text) > LONGEST_TEXT:
        raise MednerError(f"the text has {len(text):,} characters, over the limit of {LONGEST_TEXT:,}; split it")
    return text
