"""Cut a cue off a mention that took it in."""

from dataclasses import dataclass

from medner.context.cues import CueFinder
from medner.context.scene import ContextVocabulary, Scene
from medner.document import Entity
from medner.draft import Draft
from medner.rules.phrases import expand
from medner.rules.schema import UNMARKED, RuleBook


@dataclass(frozen=True)
class Trimming:
    """A model that was never taught negation can take the cue for part of the finding, which would hide it.

    A cue that is joined on, as in "non-Hodgkin", is part of a name, and so is one inside a lexicon's term.

    >>> from medner import annotate
    >>> [entity.text for entity in annotate("Denies fever.", lang="en").labelled("DISO")]
    ['fever']
    """

    cues: CueFinder
    vocabulary: ContextVocabulary
    labels: frozenset[str]

    @classmethod
    def of(cls, book: RuleBook, cues: CueFinder) -> "Trimming":
        return cls(cues, ContextVocabulary(book), frozenset(expand(book.lists.get("trimmed", []), book.lists)))

    def __call__(self, draft: Draft) -> None:
        doc = draft.doc
        loose = [entity for entity in doc.entities if entity.label in self.labels and entity not in draft.judged]
        if not loose:
            return
        named = {proposal.entity.fragments for proposal in [*draft.terms, *draft.patterns]}
        scene = self._scene(draft, [entity for entity in loose if entity.fragments not in named])
        standing = {(entity.label, entity.start, entity.end) for entity in doc.entities}
        doubles = set()
        for entity, extent in scene.extents.items():
            if (rest := _without_cues(scene, *extent)) != extent:
                offsets = draft.tokens.offsets(*rest)
                if (entity.label, *offsets) in standing:
                    doubles.add(entity)
                else:
                    entity.move_to(doc.entity(entity.label, [offsets]))
        doc.entities = [entity for entity in doc.entities if entity not in doubles]
        doc.settle()

    def _scene(self, draft: Draft, entities: list[Entity]) -> Scene:
        scene = Scene.of(draft.tokens, entities, self.vocabulary)
        scene.in_term.clear()
        for first, opening in list(scene.opening.items()):
            scene.opening[first + 1] = opening  # for a sign that is a cue only before an entity
        self.cues.place(scene)
        return scene


def _without_cues(scene: Scene, first: int, stop: int) -> tuple[int, int]:
    gaps = scene.tokens.gaps
    leading, trailing = scene.hit_at.get(("Assertion", first)), scene.hit_at.get(("Assertion", stop - 1))
    silent = (*UNMARKED, "nothing")
    if leading and leading.cue.marks not in silent and leading.cue.direction in ("forward", "both"):
        first = leading.stop if leading.stop < stop and gaps[leading.stop] else first
    if trailing and trailing.cue.marks not in silent and trailing.cue.direction in ("backward", "both"):
        stop = trailing.first if first < trailing.first and gaps[trailing.first] else stop
    return first, stop
