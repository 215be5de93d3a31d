"""Step 4 of finding scopes: apply each cue to the items that its kind of list takes in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from medner.context import items
from medner.context.clauses import BACKWARD, Item, Joint, Walk, cut
from medner.context.items import Content, Target
from medner.context.scene import Hit, Scene
from medner.document import Entity
from medner.text.tokens import Gap, heading_length, marker_length

_LONGEST_GLANCE = 80  # tokens; the time for a note without full stops must stay linear
_LONGEST_LEAD = 16  # tokens between a cue and the colon that opens its list


class Reached(NamedTuple):
    """A cue says `mark` of an entity. A cue that is itself denied ("not allergic to") says Negated."""

    entity: Entity
    mark: str
    hit: Hit
    direct: bool


@dataclass
class Scope:
    targets: list[Target] = field(default_factory=list)
    denied_cues: list[Hit] = field(default_factory=list)

    def extend(self, other: "Scope") -> None:
        self.targets += other.targets
        self.denied_cues += other.denied_cues


def reached(scene: Scene) -> Iterator[Reached]:
    """Every entity that a cue reaches, in the order of the cues."""
    scopes = [(hit, _scope(scene, hit)) for hit in scene.hits if hit.cue.marks != "nothing"]
    denied = {hit for _, scope in scopes for hit in scope.denied_cues}
    for hit, scope in scopes:
        mark = "Negated" if hit in denied else hit.cue.marks
        for entity, direct in scope.targets:
            if entity.section not in hit.cue.outside:
                yield Reached(entity, mark, hit, direct)


def _scope(scene: Scene, hit: Hit) -> Scope:
    if hit.cue.direction == "itself":
        return Scope([Target(e, True) for e in scene.closing.get(hit.stop - 1, ()) if e.label in hit.labels])
    scope = Scope()
    if _has_nothing_to_mark(scene, hit):
        return scope
    if hit.cue.direction != "backward":
        scope.extend(_forward(scene, hit))
    if hit.cue.direction != "forward":
        scope.extend(_backward(scene, hit))
    return scope


def _has_nothing_to_mark(scene: Scene, hit: Hit) -> bool:
    """This spares most cues their walk. A colon can lead to other lines, and a denial can turn another cue round."""
    if hit.cue.direction != "forward" or hit.cue.marks == "Negated":
        return False
    stop = scene.tokens.sentence_at(hit.stop - 1)[1]
    if stop - hit.stop > _LONGEST_GLANCE or ":" in scene.tokens.keys[hit.stop - 1 : stop]:
        return False
    return not any(scene.opens(i, hit.labels) for i in range(hit.first, stop) if i in scene.opening)


def _forward(scene: Scene, hit: Hit) -> Scope:
    tokens = scene.tokens
    # The cue's last words may open an entity: "no [signs of ischaemia]".
    begun = (entity for i in range(hit.first + 1, hit.stop) for entity in scene.opening.get(i, ()))
    scope = Scope([Target(e, True) for e in begun if e.label in hit.labels and scene.extents[e][1] > hit.stop])
    if hit.stop == len(tokens):
        return scope
    if tokens.gaps[hit.stop] < Gap.SENTENCE:
        scope.extend(_apply(Walk(scene, hit, range(hit.stop, len(tokens))), has_targets=bool(scope.targets)))
    if hit.cue.lists != "never" and (first := _list_below(scene, hit)):
        listed = replace(hit.cue, lists="always") if hit.cue.lists == "closed" else hit.cue
        for line in _lines(scene, first):
            scope.extend(_apply(Walk(scene, hit._replace(cue=listed), line)))
    return scope


def _backward(scene: Scene, hit: Hit) -> Scope:
    gaps = scene.tokens.gaps
    # A table that was saved as text can have each cell on a line of its own.
    ends_its_line = all(gap >= Gap.SHORT_LINE for gap in gaps[hit.stop : hit.stop + 1])
    is_a_cell = ends_its_line and gaps[hit.first] <= Gap.LINE
    if gaps[hit.first] >= Gap.SHORT_LINE and not is_a_cell:
        return Scope()
    scope = _apply(Walk(scene, hit, range(hit.first - 1, -1, BACKWARD)))
    return Scope([Target(target.entity, True) for target in scope.targets], scope.denied_cues)


def _apply(walk: Walk, has_targets: bool = False) -> Scope:
    clause: Iterable[Item] = cut(walk)
    if walk.forward and walk.hit.cue.marks == "Negated" and walk.hit.cue.lists != "never":
        clause = list(clause)
        if _is_nor(walk.scene, clause[-1]):
            return _take_all(walk, clause)
    return _take_in_turn(walk, clause, has_targets)


def _take_in_turn(walk: Walk, clause: Iterable[Item], has_targets: bool) -> Scope:
    """Take in the clause's items one by one. Those that may not belong to the list wait for an "or" to close it."""
    scope, waiting = Scope(), Scope()
    unsure = paused = far = False
    joints: list[Joint] = []
    for place, item in enumerate(clause):
        if not _belongs(walk, item, joints, has_targets):
            break
        joints.append(item.joint)
        if item.joint is Joint.OR:
            scope.extend(waiting)
            waiting, unsure = Scope(), False
        # "History of AF on warfarin and digoxin": the pause lasts over "and", except in a denial.
        if paused and item.joint is Joint.AND and walk.hit.cue.marks != "Negated":
            continue
        content = items.read(walk, item)
        statement = items.is_a_statement(walk, item, content, place)
        if (statement and item.joint in (Joint.COMMA, Joint.AND)) or _needs_closing(walk, item):
            unsure = True
        taken = _take(walk, item, content, far)
        (waiting if unsure else scope).extend(taken)
        if content.out_of_reach:
            break
        has_targets = has_targets or bool(taken.targets)
        unsure = unsure or statement or items.names_more_after_its_pause(walk, item, content)
        paused, far = content.pause is not None, far or content.strays
    return scope


def _is_nor(scene: Scene, item: Item) -> bool:
    """Whether the clause ends at a word that both closes a list and is a cue."""
    return item.next_cue is not None and scene.tokens.keys[item.next_cue.first] in scene.vocabulary.closes_list


def _take_all(walk: Walk, clause: list[Item]) -> Scope:
    """A list that "nor" closes is one denial, whatever its items are: "no fever, change in weight, cough nor pain"."""
    scope = Scope()
    for item in clause:
        taken = _take(walk, item, items.read(walk, item), far=False)
        scope.extend(Scope([Target(target.entity, True) for target in taken.targets], taken.denied_cues))
    return scope


def _belongs(walk: Walk, item: Item, joints: list[Joint], has_targets: bool) -> bool:
    """Whether the list can go on to this item, by the cue's `lists`. `joints` are those of the items before it."""
    kind = walk.hit.cue.lists
    if item.joint is Joint.FIRST or walk.open:
        return True
    if kind == "never":
        return False
    if item.joint is Joint.OR and walk.forward:
        return True
    if not item.tokens:
        return has_targets
    if not (has_targets and items.starts_with_an_entity(walk, item)):
        return False
    if kind != "closed":
        return True
    if walk.forward:  # "no fever, cough and pain" is no closed list
        return not (item.joint is Joint.AND and joints[-1] is Joint.COMMA)
    return item.joint is not Joint.COMMA or Joint.AND in joints or Joint.OR in joints


def _needs_closing(walk: Walk, item: Item) -> bool:
    return walk.forward and walk.hit.cue.lists == "closed" and item.joint is Joint.COMMA


def _take(walk: Walk, item: Item, content: Content, far: bool) -> Scope:
    """An item's targets, with those in its brackets if these go on with the list: "stop all drugs (A, B)"."""
    kind = walk.hit.cue.lists
    far = far or (kind == "closed" and item.joint is Joint.AND)  # "without fever and cough" reads both ways
    targets = [Target(entity, direct and not far) for entity, direct in content.targets]
    scope = Scope(targets, items.denied_cues(walk, item, content))
    for inside in content.brackets:
        names_a_target = bool(walk.targets_at(inside.start)) and (walk.hit.cue.firm or not walk.forward)
        if names_a_target or walk.open or kind == "clause":
            scope.extend(_apply(replace(walk, tokens=inside)))
    return scope


def _list_below(scene: Scene, hit: Hit) -> int | None:
    """Where the list starts, if the cue's clause ends its line with a colon: "Denies the following:"."""
    tokens = scene.tokens
    last = hit.stop - 1
    if tokens.gaps[hit.stop] < Gap.SENTENCE:
        if ":" not in tokens.keys[hit.stop : hit.stop + _LONGEST_LEAD]:
            return None
        *_, item = cut(Walk(scene, hit, range(hit.stop, min(hit.stop + _LONGEST_LEAD, len(tokens)))))
        last = item.tokens[-1] if item.tokens else last
    ends_line = last + 1 < len(tokens) and tokens.gaps[last + 1] >= Gap.LINE
    return last + 1 if ends_line and tokens.keys[last] == ":" else None


def _lines(scene: Scene, first: int) -> Iterator[range]:
    """The tokens of each line of a list, without its bullet."""
    tokens = scene.tokens
    bulleted = marker_length(tokens, first) > 0
    start = first
    while start < len(tokens):
        marker = marker_length(tokens, start)
        if bulleted != (marker > 0) or heading_length(tokens, start + marker):
            return
        if not bulleted and not _goes_on_unbulleted(scene, start, start == first):
            return
        stop = start + 1
        while stop < len(tokens) and tokens.gaps[stop] not in (Gap.SHORT_LINE, Gap.LINE, Gap.PARAGRAPH):
            stop += 1
        yield range(start + marker, stop)
        if tokens.keys[stop - 1] == ":":
            return
        start = stop


def _goes_on_unbulleted(scene: Scene, start: int, is_first: bool) -> bool:
    tokens = scene.tokens
    set_off = tokens.gaps[start] == Gap.PARAGRAPH or tokens.keys[start - 1] == "."
    return start in scene.opening and (is_first or not set_off)
