"""Step 3 of finding scopes: say what each item of a list holds, and what kind of item it is."""

from dataclasses import dataclass, field
from typing import NamedTuple

from medner.context.clauses import DENIABLE, Item, Joint, Walk
from medner.context.scene import Hit, Scene
from medner.document import Entity

_LONGEST_DETOUR = 1  # words of content before a target that still counts as next to the cue
_LOOK_BACK = 40  # tokens


class Target(NamedTuple):
    entity: Entity
    direct: bool  # next to nothing but a list lies between it and the cue


@dataclass
class Content:
    """What lies within the cue's reach in one item."""

    targets: list[Target] = field(default_factory=list)
    brackets: list[range] = field(default_factory=list)
    rivals: list[Hit] = field(default_factory=list)
    pause: int | None = None  # the token where the item turns to something else: "pain | with exertion"
    strays: bool = False  # it has other words of content, so whatever follows is far from the cue
    out_of_reach: bool = False  # too many plain words came, and the scope ends here


def read(walk: Walk, item: Item) -> Content:
    scene, cue = walk.scene, walk.hit.cue
    content = Content()
    distance = 0  # words outside entities, since the item's start or its last target
    detour = 0  # words of content outside targets, since the item's start
    inside_target: set[int] = set()
    for i in item.tokens:
        if content.pause is None and not walk.points_back and cue.marks in scene.pauses.get(i, ()):
            content.pause = i
        if rival := walk.rival_at(i):
            content.rivals.append(rival)
        if targets := walk.targets_at(i):
            if content.pause is None:
                content.targets += [Target(entity, detour <= _LONGEST_DETOUR) for entity in targets]
            inside_target.update(*(range(*scene.extents[entity]) for entity in targets))
            distance = 0 if walk.forward else cue.reach  # backwards, only a list goes past the first target
        if i in item.brackets:
            if content.pause is None:
                content.brackets.append(item.brackets[i])
            continue
        key = scene.tokens.keys[i]
        detour += i not in inside_target and key not in scene.vocabulary.fillers and key != ":"
        distance += _costs_reach(walk, i, bool(inside_target) or item.joint is not Joint.FIRST)
        if distance > cue.reach:
            content.out_of_reach = True
            return content
    content.strays = detour > _LONGEST_DETOUR
    if item.next_cue:
        content.rivals.append(item.next_cue)
    return content


def _costs_reach(walk: Walk, i: int, in_a_list: bool) -> bool:
    key, vocabulary = walk.scene.tokens.keys[i], walk.scene.vocabulary
    if i in walk.scene.covered or key == "," or key in vocabulary.joins:
        return False
    fillers_are_free = walk.open or (in_a_list and not walk.forward)
    return not (fillers_are_free and key in vocabulary.fillers)


def starts_with_an_entity(walk: Walk, item: Item) -> bool:
    """An article may come first. For a `firm` cue, which no model checks, the entity must be a target."""
    entities_at = walk.targets_at if walk.hit.cue.firm else walk.entities_at
    first = item.tokens[0]
    if entities_at(first) or first in item.brackets:
        return True
    is_filler = walk.scene.tokens.keys[first] in walk.scene.vocabulary.fillers
    return walk.forward and is_filler and bool(entities_at(first + 1))


def denied_cues(walk: Walk, item: Item, content: Content) -> list[Hit]:
    """The cues in an item that a denial turns round: "no suspicion of sepsis", "no penicillin allergy"."""
    if walk.hit.cue.marks != "Negated":
        return []
    if not walk.forward:  # "workup for lupus was negative"
        return [rival for rival in content.rivals if rival.cue.marks == "Speculated" and content.targets]
    leads = item.joint in (Joint.FIRST, Joint.OR)

    def is_denied(rival: Hit) -> bool:
        before_a_pause = content.pause is None or rival.first < content.pause
        if rival.cue.direction != "forward":
            return walk.open and leads and before_a_pause
        touches_an_entity = not walk.scene.covered.isdisjoint((rival.first - 1, rival.first))
        return touches_an_entity or (leads and before_a_pause)

    return [rival for rival in content.rivals if rival.cue.marks in DENIABLE and is_denied(rival)]


def is_a_statement(walk: Walk, item: Item, content: Content, place: int) -> bool:
    """Whether an item under a denial says something of its own. `place` counts the items from 0."""
    scene = walk.scene
    cue = walk.hit.cue
    if not walk.forward or not item.tokens:
        return False
    is_added = item.joint in (Joint.COMMA, Joint.AND)
    if is_added and cue.firm and cue.means and _is_the_first_with_a_schedule(walk, item):
        return True
    if cue.marks != "Negated":
        return False
    passed_over = [*denied_cues(walk, item, content), item.next_cue]
    if any(_makes_a_statement(scene, rival) for rival in content.rivals if rival not in passed_over):
        return True
    if not is_added:
        return False
    keys, vocabulary = scene.tokens.keys, scene.vocabulary
    if vocabulary.statement_start.starts_at(keys, item.tokens[0]):
        return True
    entities = [target.entity for target in content.targets]
    # Further down a list, "no fever, chills, cough present" is one denial.
    if place == 1 and any(vocabulary.statement_end.starts_at(keys, scene.extents[e][1]) for e in entities):
        return True
    return item.joint is Joint.COMMA and any(has_a_detail(scene, entity) for entity in entities)


def _is_the_first_with_a_schedule(walk: Walk, item: Item) -> bool:
    """As the prescription in "stop ibuprofen, paracetamol every 8 hours" is."""
    earlier = range(max(walk.tokens.start, item.tokens[0] - _LOOK_BACK), item.tokens[0])
    here, before = (any(walk.scene.opens(i, ("Frequency",)) for i in part) for part in (item.tokens, earlier))
    return here and not before


def _makes_a_statement(scene: Scene, rival: Hit) -> bool:
    """As "possible pneumonia" and "HIV negative" do. "Drug allergies" and "non-smoker" are further items."""
    is_about_findings = not rival.labels.isdisjoint(scene.vocabulary.conditions)
    return is_about_findings and (rival.cue.direction == "forward") != (rival.cue.marks == "Negated")


def has_a_detail(scene: Scene, entity: Entity) -> bool:
    """Whether words follow that are said only of what the patient has: "asthma since childhood"."""
    stop = scene.extents[entity][1]
    following = {stop, *(scene.extents[qualifier][1] for qualifier in scene.opening.get(stop, ()))}
    return any(scene.vocabulary.statement_detail.starts_at(scene.tokens.keys, i) for i in following)


def names_more_after_its_pause(walk: Walk, item: Item, content: Content) -> bool:
    """After "no bleeding on warfarin", a further item is more likely the patient's than the denial's."""
    if content.pause is None or walk.hit.cue.marks != "Negated":
        return False
    return any(walk.targets_at(i) for i in item.tokens if i >= content.pause)
