"""Ask a language model."""

from collections.abc import Sequence
from dataclasses import dataclass

from medner.draft import Draft, Opinion
from medner.errors import MednerError
from medner.recognition.llm.extractor import Extractor


@dataclass(frozen=True)
class LlmStage:
    """Add the language model's opinion to each draft, or the reason why it gave none.

    With a task file and a server of your own:

    >>> from medner import load
    >>> pipeline = load("de", llm="task.toml", llm_url="http://127.0.0.1:8080/v1", llm_model="mine")  # doctest: +SKIP
    >>> pipeline("Ich habe Fieber.").entities  # doctest: +SKIP
    [Entity(DISO 9:15 'Fieber')]
    """

    extract: Extractor

    @property
    def labels(self) -> frozenset[str]:
        return frozenset(self.extract.task.labels)

    def __call__(self, drafts: Sequence[Draft]) -> None:
        for draft, found in zip(drafts, self.extract([draft.doc for draft in drafts]), strict=True):
            if isinstance(found, MednerError):
                draft.failure = found
            else:
                draft.doc.dropped = dict(sorted(found.dropped.items()))
                opinion = Opinion(found.entities, found.relations, self.labels, self.labels, 1.0, prompted=True)
                draft.opinions.append(opinion)


def leave_context_to_rules(draft: Draft) -> None:
    """The rules that defer to a trained model do not defer to a prompted one, which may not even have been asked."""
    for opinion in draft.opinions:
        if opinion.prompted:
            draft.judged.difference_update(opinion.entities)
