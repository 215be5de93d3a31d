"""The spaCy component: `nlp.add_pipe("medner")`."""

from bisect import bisect_right
from collections import defaultdict
from functools import partial
from itertools import pairwise
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from medner.config import Config, configure
from medner.document import Document
from medner.integrations.rows import shared_pipeline
from medner.text.tags import flat

KEY = "medner"
_FIELDS = ("attributes", "concepts", "value", "affirmed")


def _field(span: Span, name: str) -> Any:
    """By the span's id, since spaCy's own storage cannot tell two spans on the same words apart."""
    number = span.id_.removeprefix("T")
    stored = span.doc.user_data.get(KEY)
    return stored["entities"][int(number) - 1][name] if stored and number.isdigit() else None


@Language.factory(KEY, default_config={"settings": {}}, assigns=["doc.spans", "doc.ents"], retokenizes=True)
def make_component(nlp: Language, name: str, settings: dict[str, Any]) -> "Component":
    """`settings` are those of `medner.load`."""
    for field in _FIELDS:
        if not Span.has_extension(field):
            Span.set_extension(field, getter=partial(_field, name=field))
    Doc.set_extension(
        KEY, getter=lambda doc: Document.from_dict(doc.user_data[KEY]) if KEY in doc.user_data else None, force=True
    )
    config = configure(**{"lang": nlp.lang} | settings)
    shared_pipeline(config)
    return Component(config)


class Component:
    """Puts every entity in `doc.spans["medner"]` and the outermost in `doc.ents`.

    `doc.user_data["date"]` is the note's date.
    """

    def __init__(self, config: Config) -> None:
        self._config = config

    def __call__(self, doc: Doc) -> Doc:
        found = shared_pipeline(self._config)(doc.text, doc.user_data.get("date"))
        _split_tokens(doc, {edge for entity in found.entities for edge in (entity.start, entity.end)})
        starts = [token.idx for token in doc]
        spans = {
            entity: Span(
                doc,
                bisect_right(starts, entity.start) - 1,
                bisect_right(starts, entity.end - 1),
                entity.label,
                kb_id=entity.concepts[0].code if entity.concepts else "",
                span_id=entity.id,
            )
            for entity in found.entities
        }
        doc.spans[KEY] = list(spans.values())
        doc.set_ents([spans[entity] for entity in flat(found.entities)])
        doc.user_data[KEY] = found.to_dict()
        return doc


def _split_tokens(doc: Doc, edges: set[int]) -> None:
    """spaCy keeps "500mg/8h" whole; cut its tokens wherever an entity starts or ends."""
    starts = [token.idx for token in doc]
    cuts = defaultdict(list)
    for edge in sorted(edges):
        token = doc[bisect_right(starts, edge) - 1]
        if token.idx < edge < token.idx + len(token):
            cuts[token.i].append(edge - token.idx)
    with doc.retokenize() as retokenizer:
        for i, places in cuts.items():
            token = doc[i]
            parts = [token.text[start:end] for start, end in pairwise([0, *places, len(token)])]
            first = (token, 0)
            retokenizer.split(token, parts, [first if token.head.i == i else token.head, *[first] * len(places)])
