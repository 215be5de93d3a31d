"""What the code tables say: the words of each code, and which words make one code a finer one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from medner.coding.codebook.hierarchy import shared_code
from medner.coding.codebook.refinement import OPEN, WITHOUT
from medner.coding.codebook.systems import CATEGORY, ICD10CM
from medner.coding.codebook.wording import Wording
from medner.workbench.codebooks.sources import without_encounter

Words = Mapping[str, frozenset[str]]

_OPTIONAL = re.compile(r"\([^)]*\)|\[[^]]*]")  # a title's words that may or may not be said
_BODY_PART = 4  # characters of an ICD-10-PCS code, up to its body part
_MOST_ADDED = 4  # stems in one step


def title_stems(title: str, wording: Wording) -> frozenset[str]:
    return frozenset(wording.classified(wording.stems(_OPTIONAL.sub("", title))))


def code_words(titles: Iterable[tuple[str, str]], system: str, wording: Wording) -> dict[str, frozenset[str]]:
    """Each code's stems. A code that stands for several has those that they share."""
    shared: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
    for code, title in titles:
        stems = title_stems(title, wording)
        for name in [without_encounter(code)] if system == ICD10CM else [code, code[:_BODY_PART]]:
            shared[name].append(stems)
    return {code: frozenset.intersection(*found) for code, found in sorted(shared.items())}


def steps(words: Words, system: str, wording: Wording) -> dict[str, str]:
    """The table that `Refinement` reads."""
    words = dict(words)
    found: defaultdict[str, list[str]] = defaultdict(list)
    for code, side, unsided in list(_sided(words, system, wording)):
        found[code].append(f"{WITHOUT}{side}>{unsided}")
        found[unsided].append(f"{side}>{code}")
    families = defaultdict(list)
    for code in words:
        families[code[: CATEGORY if system == ICD10CM else _BODY_PART]].append(code)
    for family in families.values():
        for code in family if system == ICD10CM else family[:1]:
            nearest = _nearest_finer(code, family, words, wording)
            found[code] += [f"{' '.join(sorted(added))}>{finer}" for finer, added in nearest]
    return {code: "\t".join(dict.fromkeys(listed)) for code, listed in sorted(found.items()) if listed}


def _sided(words: Words, system: str, wording: Wording) -> Iterator[tuple[str, str, str]]:
    """Each code that has a twin for the other side, with its side and the code that leaves the side open."""
    twins: defaultdict[tuple[str, str, frozenset[str]], dict[str, str]] = defaultdict(dict)
    for code, stems in words.items():
        if len(sides := stems & wording.sides) <= 1:
            rest = "" if system == ICD10CM else code[_BODY_PART:]
            twins[code[:CATEGORY], rest, stems - sides - wording.unsaid].setdefault(min(sides, default=""), code)
    for by_side in twins.values():
        sided = {side: code for side, code in by_side.items() if side}
        if len(sided) > 1:
            first = min(sided.values())
            above = shared_code(sided.values()).rstrip(".X") if system == ICD10CM else first[:CATEGORY]
            unsided = by_side.get("") or above + OPEN + first
            yield from ((code, side, unsided) for side, code in sided.items())


def _nearest_finer(code: str, family: list[str], words: Words, wording: Wording) -> list[tuple[str, frozenset[str]]]:
    """The codes that say all that this one does and a little more, with none between."""
    own = words[code] - wording.unsaid
    added = {other: words[other] - wording.unsaid - own for other in family if own <= words[other]}
    near = {other: stems for other, stems in added.items() if 0 < len(stems) <= _MOST_ADDED}
    if len(family[0]) == _BODY_PART and "." not in family[0]:
        return list(near.items())
    return [(other, stems) for other, stems in near.items() if not any(less < stems for less in near.values())]


def write_steps(path: Path, table: Mapping[str, str]) -> None:
    path.write_text("".join(f"{code}\t{listed}\n" for code, listed in table.items()), encoding="utf-8")
