"""Find each reference document's prediction."""

from collections import defaultdict
from collections.abc import Sequence

from medner.document import Document
from medner.errors import MednerError
from medner.text.alignment import letters, moved_to


def counterparts(gold: Sequence[Document], predicted: Sequence[Document]) -> list[Document | None]:
    """The prediction with a reference's id or, failing that, its text. Spaces and line ends may differ."""
    by_id: dict[str | None, Document] = {doc.id: doc for doc in predicted if doc.id is not None}
    found = [_if_same_text(doc, by_id.get(doc.id)) for doc in gold]
    if not all(found):
        by_text = _by_text(predicted, taken=set(found))
        for number, doc in enumerate(gold):
            if found[number]:
                continue
            if same := by_text[letters(doc.text)]:
                found[number] = same.pop()
            elif doc.id in by_id:
                raise MednerError(
                    f"the text of document {number + 1} differs between reference and prediction", f"It is {doc.id}."
                )
    if not any(found):
        raise MednerError("no prediction has the name or the text of a reference document")
    return [other and moved_to(other, doc.text) for doc, other in zip(gold, found, strict=True)]


def _if_same_text(doc: Document, other: Document | None) -> Document | None:
    return other if other and (other.text == doc.text or letters(other.text) == letters(doc.text)) else None


def _by_text(predicted: Sequence[Document], taken: set[Document | None]) -> defaultdict[str, list[Document]]:
    """Those not yet paired. Of several with one text, the first is popped first."""
    by_text = defaultdict(list)
    for doc in reversed(predicted):
        if doc not in taken:
            by_text[letters(doc.text)].append(doc)
    return by_text
