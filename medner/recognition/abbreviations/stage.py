"""Give each short form its sense."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from medner.document import Entity, Reason
from medner.draft import Draft
from medner.labels import SYMPTOM
from medner.mentions import MentionEditor
from medner.recognition.abbreviations.defined import defined_in
from medner.recognition.abbreviations.senses import SenseInventory, Surroundings, is_shouted
from medner.rules.schema import NO_ENTITY, RuleBook

# The labels that a sense can overrule. Doses, times, qualifiers and cues are other stages' to judge.
_THINGS = frozenset({"DISO", "PROC", "CHEM", "ANAT", "DEVI", "PHYS", "GENE", "Food", SYMPTOM})
_OVERRULED = _THINGS | {"LIVB", "Observation", "CONC"}
# (a sense's label, a mention's) where the sentence decides, and so the model does: "CPAP" is a device and a treatment.
_EITHER = frozenset(
    {("PHYS", "PROC"), ("PROC", "PHYS"), ("DEVI", "PROC"), ("PHYS", "Observation"), ("PHYS", "CONC"), ("LIVB", "DISO")}
)
_LED_BY_THE_HEAD = frozenset({("DISO", "PROC"), ("PROC", "DISO"), ("DISO", "ANAT")})  # a head's label, its mention's
_LONGEST_DOUBTFUL = 3  # letters; a longer short form seldom has two senses


class Use(NamedTuple):
    """A short form in a note. Its `expansion` is None where its sense is not known."""

    start: int
    end: int
    label: str
    expansion: str | None
    why: Reason
    own: bool = False
    firm: bool = True


class Abbreviations:
    """Label, relabel or remove the mention of each listed short form, and set `expansion`.

    A definition in the note goes before the list. A short form whose sense stays open gets no code, and
    neither does a very short one that is not listed.

    >>> import medner
    >>> doc = medner.load(model="none")("FA anticoagulada. Stent en DA.")
    >>> [(e.text, e.label, e.expansion) for e in doc.entities if e.text in ("FA", "DA")]
    [('FA', 'DISO', 'fibrilación auricular'), ('DA', 'ANAT', 'arteria descendente anterior')]
    """

    def __init__(self, book: RuleBook) -> None:
        self._inventory = SenseInventory(book)
        self._head_first = book.parts.get("head_word") == "first"

    def __call__(self, draft: Draft) -> None:
        defined = defined_in(draft)
        with MentionEditor(draft) as editor:
            uses = [use if _is_borne_out(editor, use) else _unknown(use) for use in self._uses(draft, defined)]
            for run in _runs(draft, editor, uses):
                editor.remove(run)
            for use in uses:
                _mend(draft, editor, use)
            for entity, inside in _holders(editor, uses).items():
                if not editor.is_the_users(entity):
                    entity.expansion = _spelt_out(entity, inside)
                    self._follow_the_head(editor, entity, inside)
        self._doubt_the_unlisted(draft, defined)

    def _uses(self, draft: Draft, defined: dict[str, str]) -> Iterator[Use]:
        doc, tokens = draft.doc, draft.tokens
        for found in self._inventory.find(doc.text, tokens):
            start, end = tokens.offsets(found.first, found.stop)
            if meant := defined.get(doc.text[start:end]):
                # Its mentions already have the long form's label, unless that is no entity.
                plain = (s.expansion.casefold() for s in found.senses if s.label == NO_ENTITY)
                label = NO_ENTITY if meant.casefold() in plain else ""
                yield Use(start, end, label, meant, Reason("abbreviation", "defined"))
                continue
            section = doc.section_at(start)
            around = Surroundings(tokens, found.first, found.stop, section.label if section else None)
            if choice := self._inventory.choose(found, around):
                sense, why = choice.sense, Reason("abbreviation", choice.sense.id)
                yield Use(start, end, sense.label, sense.expansion, why, sense in self._inventory.own, choice.firm)
            else:
                yield Use(start, end, "", None, Reason("abbreviation"))

    def _follow_the_head(self, editor: MentionEditor, entity: Entity, inside: list[Use]) -> None:
        """ "Fx cadera" is a disorder and "Rx tórax" a procedure, as their head words are."""
        head = inside[0] if self._head_first else inside[-1]
        is_the_head = head.start == entity.start if self._head_first else head.end == entity.end
        if is_the_head and (head.label, entity.label) in _LED_BY_THE_HEAD:
            twins = (e for e in editor.overlapping(entity.start, entity.end) if e.fragments == entity.fragments)
            if any(twin.label == head.label for twin in twins):
                editor.remove(entity)
            else:
                entity.label, entity.why["entity"] = head.label, head.why

    def _doubt_the_unlisted(self, draft: Draft, defined: dict[str, str]) -> None:
        """The lexicons know such a form from trial texts alone, where it seldom means what it does on a ward."""
        tokens = draft.tokens
        for entity in draft.doc.entities:
            if entity.expansion or entity in draft.vouched or entity.label not in _OVERRULED:
                continue
            if entity.text in defined:
                entity.expansion = defined[entity.text]
            elif len(entity.text) <= _LONGEST_DOUBTFUL and entity.text.isalpha() and entity.text.isupper():
                first, stop = tokens.covering(entity.start, entity.end)
                if not (self._inventory.is_a_word(tokens.keys[first]) and is_shouted(tokens, first, stop)):
                    draft.ambiguous.add(entity)


def _is_borne_out(editor: MentionEditor, use: Use) -> bool:
    """A sense that is not firm needs the model to have seen such a thing there, unless it makes no mention."""
    return (
        use.firm or use.label == NO_ENTITY or any(e.label == use.label for e in editor.overlapping(use.start, use.end))
    )


def _unknown(use: Use) -> Use:
    return use._replace(label="", expansion=None)


def _holders(editor: MentionEditor, uses: list[Use]) -> dict[Entity, list[Use]]:
    """Each mention that holds short forms of a known sense, with them."""
    inside = defaultdict(list)
    for use in uses:
        for entity in editor.overlapping(use.start, use.end) if use.expansion else ():
            if entity.start <= use.start and use.end <= entity.end and entity.label in _OVERRULED:
                inside[entity].append(use)
    return inside


def _runs(draft: Draft, editor: MentionEditor, uses: list[Use]) -> Iterator[Entity]:
    """The mentions that are only several short forms run together: "HTA DM2 DLP", or "MP + SRA"."""
    for entity, inside in _holders(editor, uses).items():
        labels = {use.label for use in inside}
        letters = sum(_letters(draft.doc.text[use.start : use.end]) for use in inside)
        separate = labels == {NO_ENTITY} or (len(inside) > 1 and labels <= {"DISO", "CHEM"})
        if separate and entity.label in _THINGS and letters == _letters(entity.text):
            yield entity


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _mend(draft: Draft, editor: MentionEditor, use: Use) -> None:
    near = [entity for entity in editor.overlapping(use.start, use.end) if entity.label in _OVERRULED]
    if any(editor.is_the_users(entity) for entity in editor.overlapping(use.start, use.end)):
        return
    # A mention may have taken the short form's full stop with it.
    on_it = [e for e in near if e.start >= use.start and not _letters(draft.doc.text[use.end : e.end])]
    if use.expansion is None:
        draft.ambiguous.update(on_it)
    elif use.label == NO_ENTITY:
        for entity in on_it:
            if entity.label in _THINGS:
                editor.remove(entity)
    elif use.label and (entity_of_use := _mention(draft, editor, use, on_it, near)):
        entity_of_use.expansion = use.expansion
        if use.own:
            draft.vouched.add(entity_of_use)


def _mention(draft: Draft, editor: MentionEditor, use: Use, on_it: list[Entity], near: list[Entity]) -> Entity | None:
    """The short form's own mention. It gets no new one inside a longer mention, or in a heading."""
    symptoms = [entity for entity in on_it if entity.label == SYMPTOM]
    rivals = sorted((e for e in on_it if e.label != SYMPTOM), key=lambda entity: entity.label != use.label)
    held = any(entity not in on_it and entity.label in _THINGS - {SYMPTOM} for entity in near)
    for entity in rivals[1:] + (symptoms if use.label != "DISO" else []):
        editor.remove(entity)
    label = rivals[0].label if rivals and (use.label, rivals[0].label) in _EITHER and not use.own else use.label
    if rivals and held:
        if rivals[0].label != label:
            rivals[0].label, rivals[0].why["entity"] = label, use.why
        return rivals[0]
    if not rivals and (held or _is_in_a_heading(draft, use)):
        return None
    return editor.claim(label, (use.start, use.end), use.why, replaces=[entity.label for entity in rivals[:1]])


def _is_in_a_heading(draft: Draft, use: Use) -> bool:
    section = draft.doc.section_at(min(use.end + 2, len(draft.doc.text) - 1))
    return bool(section and section.start <= use.start < section.body and use.label != "PROC")


def _spelt_out(entity: Entity, uses: list[Use]) -> str | None:
    if len(entity.fragments) > 1 and entity.discontinuous:
        return None
    parts, reached = [], 0
    for use in uses:
        written = entity.text[use.start - entity.start : use.end - entity.start]
        # "Síndrome HELLP" already has the word that its expansion would add.
        complete = written != entity.text and written in (use.expansion or "").split()
        parts += [entity.text[reached : use.start - entity.start], f" {written if complete else use.expansion} "]
        reached = use.end - entity.start
        reached += entity.text[reached : reached + 1] == "."
    return " ".join("".join([*parts, entity.text[reached:]]).split())
