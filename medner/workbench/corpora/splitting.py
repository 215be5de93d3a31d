"""Divide a corpus so that related documents stay together and rare labels are spread."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from medner.document import Document
from medner.errors import MednerError
from medner.workbench.corpora.duplicates import copies

PATIENT = "patient"


def related_groups(documents: Sequence[Document], pattern: str | None = None) -> list[list[int]]:
    """The places of documents that are copies of each other, one patient's, or alike in what `pattern` finds in ids."""
    leaders = list(range(len(documents)))

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    try:
        found = [re.search(pattern, doc.id or "") if pattern else None for doc in documents]
    except re.error as error:
        raise MednerError(f"--group is not a regular expression: {error}") from None
    if pattern and not any(found):
        raise MednerError("--group matches no document's id")
    pairs = [(original, copy) for original, copy, _ in copies(doc.text for doc in documents)]
    for keys in (
        [doc.meta.get(PATIENT) for doc in documents],
        [match and match[1 if match.groups() else 0] for match in found],
    ):
        firsts: dict[str, int] = {}
        pairs += [(firsts.setdefault(key, number), number) for number, key in enumerate(keys) if key]
    for one, other in pairs:
        leaders[leader(other)] = leader(one)
    groups = defaultdict(list)
    for number in range(len(documents)):
        groups[leader(number)].append(number)
    return list(groups.values())


def split(
    documents: Sequence[Document], held_out: Mapping[str, float], seed: int = 0, pattern: str | None = None
) -> dict[str, list[int]]:
    """The places of the documents of "train" and of each `held_out` share.

    Groups are dealt out from the one with the rarest label on, each to the split that lacks that label most.
    """
    shares = {"train": 1 - sum(held_out.values())} | {name: share for name, share in held_out.items() if share}
    if shares["train"] < 1e-9:
        raise MednerError("the held-out shares leave nothing to train on")
    groups = related_groups(documents, pattern)
    if len(groups) < len(shares):
        raise MednerError(f"{len(shares)} splits need as many unrelated documents, and the corpus has {len(groups)}")
    random.Random(seed).shuffle(groups)
    labels_of = [{entity.label for entity in doc.entities} for doc in documents]
    uses = Counter(label for labels in labels_of for label in labels)
    labelled = [(group, Counter(label for number in group for label in labels_of[number])) for group in groups]
    labelled.sort(key=lambda item: _turn(len(item[0]), [uses[label] for label in item[1]], len(documents)))
    return _dealt(labelled, shares, uses, len(documents))


def _turn(size: int, uses: list[int], documents: int) -> tuple[int, int]:
    """Groups of a twentieth of the corpus or more go first, since one that came last would upset the shares."""
    return -(20 * size // documents), min(uses, default=documents)


def _dealt(
    labelled: list[tuple[list[int], Counter[str]]], shares: dict[str, float], uses: Counter[str], documents: int
) -> dict[str, list[int]]:
    room = {name: max(1, round(share * documents)) for name, share in shares.items()}
    room["train"] += documents - sum(room.values())
    held = {name: Counter[str]() for name in shares}
    splits: dict[str, list[int]] = {name: [] for name in shares}
    for dealt, (group, labels) in enumerate(labelled):
        empty = [name for name in shares if not splits[name]]
        fitting = [name for name in shares if room[name] >= len(group)] or [max(room, key=room.__getitem__)]
        choices = empty if len(empty) == len(labelled) - dealt else fitting
        rarest = min(labels, key=lambda label: (uses[label], label), default="")
        if "train" in choices and not labels.keys() <= held["train"].keys():
            chosen = "train"
        else:
            chosen = min(choices, key=lambda name: (held[name][rarest] + 0.5) / shares[name])
        splits[chosen] += group
        held[chosen].update(labels or [""])
        room[chosen] -= len(group)
    return {name: sorted(numbers) for name, numbers in splits.items()}
