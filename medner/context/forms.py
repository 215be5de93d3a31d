"""Read forms: "[x] Cough", "Asthma ☐", "Asthma: ☐ Yes ☒ No" and "Asthma ..... No"."""

from collections.abc import Iterator
from typing import NamedTuple

from medner.context.boxes import LINE_GAPS, Box, by_line, find_boxes, find_signs
from medner.context.scene import Scene
from medner.document import Entity
from medner.text.tokens import Gap, Tokens

_LEADERS = frozenset([".", "...", "_", "-", "|", ":"])


class FormAnswer(NamedTuple):
    """A form says `mark` of an entity. A question with neither "yes" nor "no" ticked only names it."""

    entity: Entity
    mark: str
    box: Box


class _Option(NamedTuple):
    box: Box
    caption: range


def answers(scene: Scene) -> Iterator[FormAnswer]:
    for line, boxes in by_line(scene.tokens, find_boxes(scene)):
        yield from _read_line(scene, line, boxes)
    yield from _leading_signs(scene)
    yield from _written_answers(scene)


def _read_line(scene: Scene, line: range, boxes: list[Box]) -> Iterator[FormAnswer]:
    keys, vocabulary = scene.tokens.keys, scene.vocabulary
    boxes_follow = _boxes_follow(scene, line, boxes)
    between = zip([line.start, *(box.stop for box in boxes)], [*(box.first for box in boxes), line.stop], strict=True)
    stretches = [range(start, stop) for start, stop in between]
    question, choices = range(0), list[_Option]()
    for place, box in enumerate(boxes):
        before, after = stretches[place], stretches[place + 1]
        word = before[-1:] if boxes_follow else after[:1]
        if not any(keys[i] in vocabulary.answers for i in word):
            caption = _one_sentence(scene.tokens, before if boxes_follow else after, boxes_follow)
            yield from _mark(scene, caption, "Affirmed" if box.ticked else "Negated", box)
            continue
        if not choices or _findings(scene, before):
            yield from _answer(scene, question, choices)
            question, choices = _question(scene, before), []
        choices.append(_Option(box, word))
    yield from _answer(scene, question, choices)


def _boxes_follow(scene: Scene, line: range, boxes: list[Box]) -> bool:
    """Whether each box of the line stands after its caption, and not before it."""
    keys, words = scene.tokens.keys, scene.vocabulary.answers
    previous, following = boxes[0].first - 1, boxes[0].stop
    if previous in line and keys[previous] in words:
        return True
    if following in line and keys[following] in words:
        return False
    ends_with_a_box = not any(keys[i].isalnum() for i in range(boxes[-1].stop, line.stop))
    return ends_with_a_box or (previous in line and previous in scene.closing)


def _leading_signs(scene: Scene) -> Iterator[FormAnswer]:
    """A review of systems: "(-) fever (-) chills (+) cough". After its finding, a sign is an ordinary cue."""
    tokens = scene.tokens
    keys = tokens.keys
    for line, boxes in by_line(tokens, find_signs(tokens)):
        first = boxes[0].first
        opens = first == line.start or (keys[first - 1] == ":" and not _findings(scene, range(line.start, first)))
        if opens and not _boxes_follow(scene, line, boxes):
            yield from _read_line(scene, line, boxes)


def _written_answers(scene: Scene) -> Iterator[FormAnswer]:
    """A "yes" or a "no" that ends a row of dots, or has a table's cell to itself."""
    keys, gaps, vocabulary = scene.tokens.keys, scene.tokens.gaps, scene.vocabulary
    for i in [i for i, key in enumerate(keys) if key in vocabulary.answers and i > 1 and keys[i - 1] in _LEADERS]:
        last = i - 1
        while last and keys[last] in _LEADERS and gaps[last + 1] not in LINE_GAPS:
            last -= 1
        is_led = keys[i - 1] in ("|", "...") or i - last > 2
        stands_alone = i + 1 == len(keys) or gaps[i + 1] in LINE_GAPS or keys[i + 1] == "|"
        if is_led and stands_alone:
            mark = "Affirmed" if keys[i] in vocabulary.yes else "Negated"
            asked = (e for e in scene.closing.get(last, ()) if vocabulary.kind(e) in vocabulary.findings)
            yield from (FormAnswer(entity, mark, Box(i, i + 1, True)) for entity in asked)


def _one_sentence(tokens: Tokens, stretch: range, from_its_end: bool) -> range:
    breaks = [i for i in stretch[1:] if tokens.gaps[i] >= Gap.SENTENCE]
    if not breaks:
        return stretch
    return range(breaks[-1], stretch.stop) if from_its_end else range(stretch.start, breaks[0])


def _question(scene: Scene, before: range) -> range:
    """The sentence that a "yes" and a "no" answer, which can be on the line above."""
    tokens, vocabulary = scene.tokens, scene.vocabulary
    stop = before.stop
    if before and tokens.keys[stop - 1] in vocabulary.answers:
        stop -= 1
    start = max(stop - 1, 0)
    floor = before.start if stop > before.start else 0
    while start > floor and tokens.gaps[start] < Gap.SHORT_LINE:
        start -= 1
    return range(start, stop)


def _answer(scene: Scene, question: range, choices: list[_Option]) -> Iterator[FormAnswer]:
    if not choices:
        return
    ticked = [choice for choice in choices if choice.box.ticked]
    if len(ticked) != 1:
        yield from _mark(scene, question, "Incidental", choices[0].box)
        return
    says_yes = scene.tokens.keys[ticked[0].caption.start] in scene.vocabulary.yes
    yield from _mark(scene, question, "Affirmed" if says_yes else "Negated", ticked[0].box)


def _findings(scene: Scene, stretch: range) -> list[Entity]:
    vocabulary = scene.vocabulary
    return [e for i in stretch for e in scene.opening.get(i, ()) if vocabulary.kind(e) in vocabulary.findings]


def _mark(scene: Scene, stretch: range, mark: str, box: Box) -> Iterator[FormAnswer]:
    for entity in _findings(scene, stretch):
        # The tick in "[x] No fever" confirms the denial.
        first = scene.extents[entity][0]
        words_before = (i for i in range(max(stretch.start, first - 3), first) if scene.tokens.keys[i].isalpha())
        has_its_own_cue = any(map(scene.is_assertion_cue, words_before))
        if not (mark == "Affirmed" and has_its_own_cue):
            yield FormAnswer(entity, mark, box)
