"""The stage that keeps identifiers out of the facts."""

from medner.document import Entity
from medner.draft import Draft
from medner.mentions import MentionEditor
from medner.privacy.clues import Clues
from medner.privacy.kinds import Identifier

_PERSON = "LIVB"


class NotClinical:
    """Remove the mentions that are really a person's name, or a record, identity or phone number.

    It uses rules alone, and leaves the text as it is.

    >>> from medner import annotate
    >>> [entity.text for entity in annotate("Acude Dolores con el Dr. Parkinson por tos.").labelled("DISO")]
    ['tos']
    """

    def __init__(self, lang: str) -> None:
        self._clues = Clues(lang, {"name", "number", "phone", "email"})

    def __call__(self, draft: Draft) -> None:
        text = draft.doc.text
        with MentionEditor(draft) as editor:
            names: set[str] = set()
            for cue_start, found in self._clues(text, draft.tokens):
                for entity in editor.overlapping(cue_start, found.end):
                    if _is_part_of(entity, found, cue_start):
                        editor.remove(entity)
                if found.kind == "name":
                    names.update(text[found.start : found.end].split())
            if repeated := {name for name in names if name.istitle() and name.lower() in self._clues.symptom_names}:
                for entity in [entity for entity in draft.doc.entities if entity.text in repeated]:
                    editor.remove(entity)


def _is_part_of(entity: Entity, found: Identifier, cue_start: int) -> bool:
    """A mention that reaches beyond a name is a term: "Dolores articulares"."""
    if found.kind != "name":
        return True
    return entity.label != _PERSON and cue_start <= entity.start and entity.end <= found.end
