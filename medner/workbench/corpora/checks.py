"""Find what is wrong with corpora: offsets, labels, and documents shared between splits."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import OSA

from medner.document import Document, Entity
from medner.formats.brat import declared_names
from medner.formats.corpus import corpus_files, scan_corpus, sibling
from medner.formats.reading import ParsedDocument
from medner.labels import SCHEME
from medner.workbench.corpora.duplicates import copies
from medner.workbench.corpora.splitting import PATIENT

_SPLIT_NAME = re.compile(r"train|dev|valid|test|(?<![a-z])val(?![a-z])", re.IGNORECASE)
_Splits = Mapping[str, Sequence[ParsedDocument]]
_Declared = Mapping[str, Collection[str]]  # by section of an annotation.conf


class Problem(NamedTuple):
    """An error makes training or scores wrong; a warning may be as the annotators meant it."""

    error: bool
    kind: str
    message: str


def read_splits(paths: Sequence[Path], skip: Collection[str] = ()) -> dict[str, list[ParsedDocument]]:
    """Each path is a split. So is each part of a lone folder that is named like one: `train/`, `dev.conll`."""
    if len(paths) > 1 or not paths[0].is_dir():
        return {str(path): list(scan_corpus(path, skip)) for path in paths}
    splits: dict[str, list[ParsedDocument]] = {}
    for reading in scan_corpus(paths[0], skip):
        part = paths[0] / Path(reading.source).relative_to(paths[0]).parts[0].partition(", ")[0]
        is_split = _SPLIT_NAME.search(part.name) and part not in reading.files
        splits.setdefault(str(part if is_split else paths[0]), []).append(reading)
    return dict(sorted(splits.items(), key=lambda item: "train" not in Path(item[0]).name.lower()))


def declared_scheme(path: Path, given: str | None) -> _Declared:
    """`given` is "medner", labels with commas between, or an annotation.conf. By default, the corpus's own."""
    if given == "medner":
        return {"entities": SCHEME}
    if given and not given.endswith(".conf"):
        return {"entities": {label.strip() for label in given.split(",")}}
    near = (folder / "annotation.conf" for folder in (path, path.resolve().parent))
    conf = Path(given) if given else next(filter(Path.exists, near), None)
    return declared_names(conf) if conf else {}


def problems(splits: _Splits, declared: _Declared) -> Iterator[Problem]:
    for name, readings in splits.items():
        for reading in readings:
            yield from (Problem(True, "unreadable", fault) for fault in reading.faults)
            yield from _edges(reading)
        if not any(reading.doc.entities or reading.faults for reading in readings):
            yield Problem(True, "no annotations", f"{name}: none of its documents has an entity")
        yield from _texts_without_annotations(Path(name), readings)
    yield from _names(splits, declared)
    yield from _shared(splits)


def _texts_without_annotations(path: Path, readings: Sequence[ParsedDocument]) -> Iterator[Problem]:
    if path.is_dir() and (folders := {reading.files[0].parent for reading in readings if reading.files[1:]}):
        for file in corpus_files(path):
            if file.suffix.lower() == ".txt" and file.parent in folders and not sibling(file, ".ann"):
                yield Problem(False, "no .ann", f"{file}: it has no .ann, so it is not part of the corpus")


def _edges(reading: ParsedDocument) -> Iterator[Problem]:
    """Where a format keeps no copy of the mention, edges inside words are the only sign of a shift."""
    doc, seen = reading.doc, set()
    odd = [entity for entity in doc.entities if _is_ragged(doc, entity)]
    if len(odd) >= 3 and 2 * len(odd) > len(doc.entities):
        yield Problem(
            True,
            "shifted offsets",
            f"{_place(reading, odd[0])}: {len(odd)} of the document's {len(doc.entities)} entities start or end "
            "inside a word or on a space; its offsets look shifted",
        )
    else:
        for entity in odd:
            yield Problem(False, "ragged edge", f"{_place(reading, entity)}: it starts or ends in a word or on a space")
    for entity in doc.entities:
        if (key := (entity.label, entity.fragments, *entity.concepts)) in seen:
            yield Problem(False, "repeated entity", f"{_place(reading, entity)}: it is marked twice")
        seen.add(key)


def _is_ragged(doc: Document, entity: Entity) -> bool:
    around = (doc.text[max(edge - 1, 0) : edge + 1] for edge in (entity.start, entity.end))
    return entity.text != entity.text.strip() or any(len(pair) == 2 and pair.isalpha() for pair in around)


def _place(reading: ParsedDocument, entity: Entity) -> str:
    if entity in reading.lines:
        return reading.place(reading.lines[entity])
    return f"{reading.place()}, offsets {entity.start}-{entity.end}"


_USES: dict[str, Callable[[Document], list[tuple[str, Entity]]]] = {
    "entities": lambda doc: [(entity.label, entity) for entity in doc.entities],
    "attributes": lambda doc: [(name, entity) for entity in doc.entities for name in entity.attributes],
    "relations": lambda doc: [(relation.label, relation.head) for relation in doc.relations],
}


def _names(splits: _Splits, declared: _Declared) -> Iterator[Problem]:
    """Without a declared scheme, a name is unknown if the first split lacks it or it looks like a slip."""
    first = next(iter(splits))
    for (section, uses), what in zip(_USES.items(), ("label", "attribute", "relation"), strict=True):
        counts, places = _count_uses(splits, uses)
        learned = {name for reading in splits[first] for name, _ in uses(reading.doc)}
        allowed = {*declared.get(section, ()), *(declared.get("events", ()) if section == "entities" else ())}
        is_medners = section == "entities" and sum(counts[name] for name in SCHEME) >= counts.total() / 2
        for name, count in counts.items():
            about = f"{places[name]}: this entity's {what} {name!r} ({count:,} in all)"
            if fault := _fault_of(name, counts, allowed, None if name in learned else first):
                yield Problem(True, f"unknown {what}", f"{about} {fault}")
            elif is_medners and not allowed and name not in SCHEME:
                yield Problem(False, f"unknown {what}", f"{about} is new to medner")


def _count_uses(
    splits: _Splits, uses: Callable[[Document], Iterable[tuple[str, Entity]]]
) -> tuple[Counter[str], dict[str, str]]:
    """How often each name is used, and where first."""
    counts, places = Counter[str](), dict[str, str]()
    for reading in chain.from_iterable(splits.values()):
        for name, entity in uses(reading.doc):
            counts[name] += 1
            if name not in places:
                places[name] = _place(reading, entity)
    return counts, places


def _fault_of(name: str, counts: Counter[str], allowed: set[str], absent_from: str | None) -> str | None:
    if allowed:
        return None if name in allowed else "is not in the scheme"
    for other, commoner in counts.most_common():
        if _is_slip(name, counts[name], other, commoner):
            return f"looks like a slip for {other!r}"
    return None if absent_from is None else f"is not in {absent_from}"


def _is_slip(name: str, count: int, other: str, commoner: int) -> bool:
    """Names with digits, such as semantic types, differ by one character on purpose."""
    if (commoner, other in SCHEME, name) <= (count, name in SCHEME, other) or name in SCHEME:
        return False
    one, two = (re.sub(r"[\W_]", "", each).casefold() for each in (name, other))
    return one == two or (commoner >= 5 * count and len(two) > 3 and two.isalpha() and OSA.distance(one, two) == 1)


def _shared(splits: _Splits) -> Iterator[Problem]:
    found = [(name, reading) for name, readings in splits.items() for reading in readings]
    reported = set()
    for original, copy, share in copies(reading.doc.text for _, reading in found):
        (one, first), (other, second) = found[original], found[copy]
        if (copy, one) not in reported:
            reported.add((copy, one))
            likeness = "the same as" if share == 1 else f"{int(100 * share)}% the same as"
            kind = "repeated text" if one == other else "shared between splits"
            yield Problem(one != other, kind, f"{second.place()}: its text is {likeness} that of {first.place()}")
    patients: dict[str, tuple[str, ParsedDocument]] = {}
    for name, reading in found:
        if patient := reading.doc.meta.get(PATIENT):
            one, first = patients.setdefault(patient, (name, reading))
            if one != name:
                yield Problem(
                    True, "shared between splits", f"{reading.place()}: its patient is that of {first.place()}"
                )
