"""Find a form's tick boxes, however they are typed."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from medner.context.scene import Scene
from medner.text.tokens import Gap, Tokens

LINE_GAPS = (Gap.WRAP, Gap.SHORT_LINE, Gap.LINE, Gap.PARAGRAPH)
_EMPTY = frozenset("☐❏❑")
_TICKED = frozenset("☑☒⊠🗹🗷")
_BARE_TICKS, _CROSSES = frozenset("✓✔√✅"), frozenset("✗✘❌")
_TICKS = _BARE_TICKS | _CROSSES | {"x"}
_BRACKETS = {"[": "]", "(": ")"}
_SQUARES = frozenset("□■")  # also bullets, so they are boxes only in a note that shows a choice
_CIRCLES = {"○": False, "◯": False, "⚪": False, "●": True, "◉": True, "⚫": True}  # whether each is ticked
_STARTS = _EMPTY | _TICKED | _SQUARES | {*_BRACKETS, "_"}


class Box(NamedTuple):
    first: int
    stop: int
    ticked: bool


def find_boxes(scene: Scene) -> list[Box]:
    keys = scene.tokens.keys
    starts = () if _STARTS.isdisjoint(keys) else (i for i, key in enumerate(keys) if key in _STARTS)
    boxes = [box for i in starts if (box := _box_at(scene, i))] or _ticks_and_crosses(keys) or _circles(scene.tokens)
    if len({box.ticked for box in boxes}) == 2:
        return boxes
    if ticks := _unboxed_ticks(keys, boxes):
        return sorted(boxes + ticks)
    if "_" in keys and (blanks := _opening_blanks(scene.tokens)):
        return blanks
    is_a_lone_bracket = len(boxes) == 1 and keys[boxes[0].first] == "("
    return [] if is_a_lone_bracket else [box for box in boxes if keys[box.first] not in _SQUARES]


def _ticks_and_crosses(keys: list[str]) -> list[Box]:
    """Without boxes, a cross is a "no" only in a note that also has ticks."""
    if _CROSSES.isdisjoint(keys) or _BARE_TICKS.isdisjoint(keys):
        return []
    return [Box(i, i + 1, key in _BARE_TICKS) for i, key in enumerate(keys) if key in _BARE_TICKS | _CROSSES]


def _circles(tokens: Tokens) -> list[Box]:
    """Full and empty circles are also two levels of bullets, so they are boxes only where a line has several."""
    if _CIRCLES.keys().isdisjoint(tokens.keys):
        return []
    circles = [Box(i, i + 1, _CIRCLES[key]) for i, key in enumerate(tokens.keys) if key in _CIRCLES]
    pairs = [pair for pair in pairwise(circles) if max(tokens.gaps[pair[0].stop : pair[1].stop]) < Gap.SHORT_LINE]
    shows_a_choice = any(one.ticked != other.ticked for one, other in pairs)
    return sorted({box for pair in pairs for box in pair}) if shows_a_choice else []


def _unboxed_ticks(keys: list[str], boxes: list[Box]) -> list[Box]:
    """Among boxes that are all empty, a tick stands in place of one."""
    if not boxes or any(box.ticked or keys[box.first] not in _EMPTY for box in boxes):
        return []
    return [Box(i, i + 1, True) for i, key in enumerate(keys) if key in _BARE_TICKS]


def _opening_blanks(tokens: Tokens) -> list[Box]:
    """Lines that open with a blank to write on are choices, if some of the blanks are ticked and some are not."""
    keys, gaps = tokens.keys, tokens.gaps
    blanks = [_blank_at(keys, i) for i, key in enumerate(keys) if key == "_" and gaps[i] in LINE_GAPS]
    blanks = [blank for blank in blanks if blank.stop < len(keys) and gaps[blank.stop] not in LINE_GAPS]
    return blanks if len({blank.ticked for blank in blanks}) == 2 else []


def _box_at(scene: Scene, i: int) -> Box | None:
    keys = scene.tokens.keys
    if keys[i] == "_":
        return _blank_at(keys, i) if i and keys[i - 1] in scene.vocabulary.answers else None
    if keys[i] not in _BRACKETS:
        return Box(i, i + 1, keys[i] in _TICKED or keys[i] == "■")
    closer, inside = _BRACKETS[keys[i]], keys[i + 1 : i + 3]
    if inside[:1] == [closer]:
        return Box(i, i + 2, False)
    if inside[1:] == [closer] and (inside[0] in _TICKS or inside[0] == "_"):
        return Box(i, i + 3, inside[0] in _TICKS)
    return None


def _blank_at(keys: list[str], i: int) -> Box:
    """The line to write on in "Yes __ No _X_"."""
    stop = i
    while stop < len(keys) and (keys[stop] == "_" or keys[stop] in _TICKS):
        stop += 1
    return Box(i, stop, not _TICKS.isdisjoint(keys[i:stop]))


def find_signs(tokens: Tokens) -> list[Box]:
    """Each "(+)" as a ticked box, and each "(-)" as an empty one."""
    keys = tokens.keys
    brackets = [i for i, key in enumerate(keys) if key == "("]
    return [Box(i, i + 3, keys[i + 1] == "+") for i in brackets if keys[i + 1 : i + 3] in (["+", ")"], ["-", ")"])]


def by_line(tokens: Tokens, boxes: list[Box]) -> Iterator[tuple[range, list[Box]]]:
    """The tokens of each line that has boxes, with those boxes. A column of one-word choices counts as one line."""
    line, found, in_a_column = range(0), list[Box](), False
    for box in boxes:
        if box.first not in line:
            own = _line_of(tokens, box)
            is_one_word = len(own) == box.stop - box.first + 1
            if in_a_column and is_one_word and own.start == line.stop:
                line = range(line.start, own.stop)
            else:
                if found:
                    yield line, found
                line, found, in_a_column = own, [], is_one_word
        found.append(box)
    if found:
        yield line, found


def _line_of(tokens: Tokens, box: Box) -> range:
    start, stop = box.first, box.stop
    while tokens.gaps[start] not in LINE_GAPS:
        start -= 1
    while stop < len(tokens) and tokens.gaps[stop] not in LINE_GAPS:
        stop += 1
    return range(start, stop)
