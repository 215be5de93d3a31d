"""Step 2 of finding scopes: cut the clause beside a cue into the items of a list."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from medner.context.scene import Hit, Scene
from medner.document import Entity
from medner.rules.schema import ATTRIBUTE_OF, NEW_CLAUSE, UNMARKED
from medner.text.tokens import Gap, Tokens

FORWARD, BACKWARD = 1, -1
DENIABLE = ("Speculated", "Contraindicated")  # a denial turns these cues round: "no suspicion of", "not allergic to"
_LONGEST_ASIDE = 12  # tokens between two commas
_LONGEST_BRACKET = 40
_OTHER_TREATMENTS = ("PROC", "DEVI")


class Joint(Enum):
    """What joins an item to the one that was read before it."""

    FIRST = auto()
    COMMA = auto()
    AND = auto()
    OR = auto()


@dataclass
class Item:
    """The tokens between two joints, in the order in which they are read. ", or" has an empty item in it."""

    joint: Joint
    tokens: list[int] = field(default_factory=list)
    brackets: dict[int, range] = field(default_factory=dict)  # by the token of the bracket, the tokens inside
    next_cue: Hit | None = None  # the cue that ends the clause in this item


@dataclass
class Walk:
    """One cue's way through the `tokens` beside it, away from the cue."""

    scene: Scene
    hit: Hit
    tokens: range

    def __post_init__(self) -> None:
        self.forward = self.tokens.step == FORWARD
        self.open = self.forward and self.hit.cue.lists == "open"  # the list goes on over items that are no entities
        # The "it" of "so she stopped it" is the last treatment that was named, whatever was said of it since.
        self.points_back = not self.forward and self.hit.cue.lists == "clause" and bool(self.hit.cue.means)
        self._entering = self.scene.opening if self.forward else self.scene.closing
        self._attribute = ATTRIBUTE_OF[self.hit.cue.marks]

    def entities_at(self, i: int) -> list[Entity]:
        """The entities that the walk enters at this token."""
        return self._entering.get(i, [])

    def targets_at(self, i: int) -> list[Entity]:
        entities = self._entering.get(i, [])
        return entities and [entity for entity in entities if self.scene.vocabulary.kind(entity) in self.hit.labels]

    def rival_at(self, i: int) -> Hit | None:
        """Another cue about the same attribute. One that merely affirms is no rival to a doubt."""
        cue = self.hit.cue
        other = self.scene.hit_at.get((self._attribute, i))
        if other is None or other.cue.marks == "nothing" or other.cue.direction == "itself":
            return None
        if other.cue.marks == "Affirmed" and cue.marks not in ("Negated", "Affirmed"):
            return other if other.cue.means == NEW_CLAUSE and cue.marks != "Hypothetical" else None
        return other


def cut(walk: Walk) -> Iterator[Item]:
    """The items of the clause, nearest first. "fever, chills or cough, but..." has three."""
    item = Item(Joint.FIRST)
    past_a_target = False
    i = walk.tokens.start
    while i in walk.tokens:
        i = _past_a_reason(walk, i) or i
        if _ends_before(walk, i, past_a_target):
            break
        past_a_target = past_a_target or bool(walk.targets_at(i))
        if not past_a_target and (resumed := _past_an_aside(walk, i)):
            i = resumed
            continue
        if joint := _joint_at(walk, i):
            yield item
            item = Item(joint)
        rival = None if walk.points_back and not past_a_target else walk.rival_at(i)
        if rival and _takes_over(walk, rival, i):  # "nor" is a joint and a cue
            item.next_cue = rival
            break
        if not joint or i in walk.scene.covered:
            item.tokens.append(i)
            if (inside := _inside_brackets(walk, i)) is not None:
                item.brackets[i] = inside
                i = inside.stop
        i += walk.tokens.step
    yield item


def _ends_before(walk: Walk, i: int, past_a_target: bool) -> bool:
    scene = walk.scene
    if i != walk.tokens.start and _line_ends(walk, i, past_a_target):
        return True
    if walk.points_back and not past_a_target:
        if not walk.targets_at(i) and any(entity.label in _OTHER_TREATMENTS for entity in walk.entities_at(i)):
            return True
    elif _is_terminated(walk, i):
        return True
    if i in scene.covered:
        return False
    key = scene.tokens.keys[i]
    if key == ":":
        return not _colon_goes_on(walk, i, past_a_target)
    if key == ")" and walk.forward:  # of the brackets that the cue stands in
        return True
    if key == "(" and walk.forward and not walk.open:
        return _inside_brackets(walk, i) is None
    return key == ";"


def _is_terminated(walk: Walk, i: int) -> bool:
    scene, mark = walk.scene, walk.hit.cue.marks
    return mark in scene.stops.get(i, ()) or (not walk.open and mark in scene.pauses.get(i, ()))


def _past_a_reason(walk: Walk, start: int) -> int | None:
    """The joint after the first reason in "stopped A for cough and B for oedema", where both open with one word."""
    if not (walk.forward and walk.hit.cue.means and _is_terminated(walk, start)):
        return None
    scene, keys = walk.scene, walk.scene.tokens.keys
    for joint in range(start + 1, min(start + _LONGEST_ASIDE, walk.tokens.stop - 2)):
        if scene.tokens.gaps[joint] >= Gap.SHORT_LINE or keys[joint] == ";" or walk.targets_at(joint):
            break
        if kind := _joint_at(walk, joint):
            following = joint + 1 + (keys[joint + 1] in scene.vocabulary.fillers)
            stops = [scene.extents[entity][1] for entity in walk.targets_at(following)]
            if stops and keys[max(stops) : max(stops) + 1] == [keys[start]]:
                return joint if kind is not Joint.COMMA or _has_a_last_item(walk, max(stops)) else None
    return None


def _has_a_last_item(walk: Walk, start: int) -> bool:
    """Without an "and" to come, a comma may open an order: "stop ibuprofen for now, paracetamol for pain"."""
    rest = range(start, min(start + _LONGEST_ASIDE, walk.scene.tokens.sentence_at(start)[1] - 1))
    return any(_joint_at(walk, i) is Joint.AND and walk.targets_at(i + 1) for i in rest)


def _line_ends(walk: Walk, i: int, past_a_target: bool) -> bool:
    gaps = walk.scene.tokens.gaps
    if not walk.forward:
        return gaps[i + 1] >= Gap.SHORT_LINE
    if gaps[i] == Gap.SHORT_LINE:  # a wrapped phrase, or the next item of a list without bullets
        return past_a_target and i not in walk.scene.in_term
    return gaps[i] >= Gap.SENTENCE or (past_a_target and walk.scene.starts_afresh(i))


def _colon_goes_on(walk: Walk, colon: int, past_a_target: bool) -> bool:
    """Whether the colon opens the cue's list ("denies the following: ..."), and is not the next heading's."""
    cue = walk.hit.cue
    is_a_warning = cue.marks == "Hypothetical" and cue.firm and walk.open  # "risks that were explained: ..."
    if not walk.forward or cue.lists == "clause" or (is_a_warning and not past_a_target):
        return not past_a_target
    keys, vocabulary = walk.scene.tokens.keys, walk.scene.vocabulary
    between = range(max(walk.tokens.start, colon - _LONGEST_ASIDE), colon)
    if any(vocabulary.announces.starts_at(keys, i) for i in between):
        return True
    return not past_a_target and all(keys[i] in vocabulary.fillers or i in walk.scene.covered for i in between)


def _takes_over(walk: Walk, rival: Hit, i: int) -> bool:
    """Whether the rival speaks for the rest of the clause. If not, it wins only where it is the nearer cue."""
    cue, other = walk.hit.cue, rival.cue
    # In "no allergy to X", the rival is also a finding that the denial must reach.
    denied_entity = other.marks in DENIABLE and i in walk.scene.covered
    if walk.forward and cue.marks == "Negated" and denied_entity:
        return False
    if not walk.open or other.marks in UNMARKED or ATTRIBUTE_OF[cue.marks] == "Subject":
        return True
    main_labels = walk.hit.labels & walk.scene.vocabulary.conditions or walk.hit.labels
    return other.lists == "open" and rival.labels >= main_labels


def _joint_at(walk: Walk, i: int) -> Joint | None:
    key, vocabulary = walk.scene.tokens.keys[i], walk.scene.vocabulary
    if walk.hit.cue.lists == "clause" or (key.isalpha() and _is_an_initial(walk.scene.tokens, i)):
        return None
    in_an_entity = i in walk.scene.covered
    if key in vocabulary.closes_list and (walk.forward or not in_an_entity):  # "no fever, [motor or sensory loss]"
        return Joint.OR
    if in_an_entity:
        return None
    if key in vocabulary.joins:
        return Joint.AND
    return Joint.COMMA if key == "," else None


def _is_an_initial(tokens: Tokens, i: int) -> bool:
    """As the "o" of "v.o." is."""
    return len(tokens.keys[i]) == 1 and tokens.keys[i + 1 : i + 2] == ["."] and tokens.gaps[i + 1] == Gap.NONE


def _past_an_aside(walk: Walk, comma: int) -> int | None:
    """Where the phrase goes on in "no signs, on this scan, of pneumonia"."""
    keys, gaps = walk.scene.tokens.keys, walk.scene.tokens.gaps
    if keys[comma] != "," or not walk.forward:
        return None
    for i in range(comma + 1, min(comma + _LONGEST_ASIDE, len(keys) - 1)):
        if gaps[i] >= Gap.SENTENCE:
            break
        if keys[i] == ",":
            return i + 1 if keys[i + 1] in walk.scene.vocabulary.resumes else None
    return None


def _inside_brackets(walk: Walk, bracket: int) -> range | None:
    """The tokens in the brackets that the walk enters here, if it does, and if they close within the sentence."""
    keys, gaps = walk.scene.tokens.keys, walk.scene.tokens.gaps
    entry, exit_ = "()" if walk.forward else ")("
    if keys[bracket] != entry or bracket in walk.scene.covered:
        return None
    step = walk.tokens.step
    for i in range(bracket + step, bracket + step * _LONGEST_BRACKET, step):
        if i not in walk.tokens or gaps[i if walk.forward else i + 1] >= Gap.SENTENCE or keys[i] == entry:
            break
        if keys[i] == exit_:
            return range(bracket + step, i, step)
    return None
