"""Agreement between two annotators beyond chance."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from medner.document import Document, Entity, Fragments
from medner.text.keys import TOKEN
from medner.text.tags import tagged
from medner.workbench.evaluation.matching import key_of
from medner.workbench.evaluation.scores import attribute_names, chosen, codes_of

_Choices = Counter[tuple[object, object]]
_Pairs = Iterator[tuple[object, object]]  # what the one and the other chose


class Agreement(NamedTuple):
    """Kappa is None where both gave one answer throughout, so that chance explains it all."""

    kappa: float | None
    observed: float
    support: int


def agreement(
    one: Sequence[Document], other: Sequence[Document], labels: Container[str] | None = None
) -> dict[str, Agreement]:
    """Cohen's kappa of each token's label, of the labels of spans that both marked, and of the attributes and codes
    of entities that both marked."""
    names = sorted(attribute_names([*one, *other]))
    choices: dict[str, _Choices] = {name: Counter() for name in ("tokens", "labels", "codes")}
    choices |= {f"attribute {name}": Counter() for name in names}
    for first_doc, second_doc in zip(one, other, strict=True):
        first, second = chosen(first_doc, labels), chosen(second_doc, labels)
        choices["tokens"].update(_token_labels(first_doc.text, first, second))
        choices["labels"].update(_span_labels(first, second))
        choices["codes"].update(_codes(first, second))
        for a, b in _marked_by_both(first, second):
            for name in names:
                choices[f"attribute {name}"][a.attributes.get(name), b.attributes.get(name)] += 1
    return {name: _kappa(counts) for name, counts in choices.items() if counts}


def _token_labels(text: str, first: list[Entity], second: list[Entity]) -> _Pairs:
    spans = [token.span() for token in TOKEN.finditer(text)]
    for (a, _), (b, _) in zip(tagged(spans, first), tagged(spans, second), strict=True):
        yield a[2:], b[2:]  # without "B-" or "I-"


def _span_labels(first: list[Entity], second: list[Entity]) -> _Pairs:
    on_span: defaultdict[Fragments, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for number, side in enumerate((first, second)):
        for entity in side:
            on_span[entity.fragments][number].add(entity.label)
    return ((frozenset(a), frozenset(b)) for a, b in on_span.values() if a and b)


def _marked_by_both(first: list[Entity], second: list[Entity]) -> list[tuple[Entity, Entity]]:
    one, other = ({key_of(entity): entity for entity in side} for side in (first, second))
    return [(one[key], other[key]) for key in one.keys() & other.keys()]


def _codes(first: list[Entity], second: list[Entity]) -> _Pairs:
    """One code in common is agreement."""
    first_codes, second_codes = codes_of(first, {}), codes_of(second, {})
    for entity, _ in _marked_by_both(first, second):
        if (a := first_codes[key_of(entity)]) and (b := second_codes[key_of(entity)]):
            shared = min(set(a) & set(b), default=None)
            yield shared or a[0], shared or b[0]


def _kappa(choices: _Choices) -> Agreement:
    firsts, seconds, count = Counter[object](), Counter[object](), choices.total()
    for (first, second), times in choices.items():
        firsts[first] += times
        seconds[second] += times
    observed = sum(times for (first, second), times in choices.items() if first == second) / count
    by_chance = sum(times * seconds[answer] for answer, times in firsts.items()) / count**2
    return Agreement((observed - by_chance) / (1 - by_chance) if by_chance < 1 else None, observed, count)
