"""Follow the users' cross-maps from a code to its equals in other systems."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from medner.coding.codebook.hierarchy import shared_code
from medner.coding.terminology.rows import system_name
from medner.coding.terminology.store import Store
from medner.document import Concept
from medner.errors import MednerError

MAPPED_BY_DEFAULT = ("UMLS", "SNOMEDCT", "ICD10", "ICD10CM", "OMOP")
_CATEGORY = 3  # characters of an ICD-10 code
_MOST_HOPS = 3
_MOST_TARGETS = 3  # more than this in one system is a list of possibilities, not a translation

NO_SYSTEM = "none"  # as the only one of `systems`: give no codes


class CrossMapper:
    """`systems` chooses which codes appear; by default, those found and their equals in `MAPPED_BY_DEFAULT`."""

    def __init__(self, stores: Sequence[Store], systems: Sequence[str]) -> None:
        self._stores, self._mapping = stores, [store for store in stores if store.meta["kept"]["maps"]]
        self._asked = list(map(system_name, systems))
        self._systems = {system_name(system).lower() for system in systems}
        if "icd10" in self._systems:
            self._systems |= {"icd10cm", "icd10pcs"}
        self.equals = lru_cache(maxsize=1 << 15)(self._equals)

    def check(self, others: Iterable[str]) -> None:
        known = sorted({*others, *(system for store in self._stores for system in store.meta["systems"])})
        spellings = {NO_SYSTEM, *(system.lower() for system in known)} | ({"icd10"} if "ICD10CM" in known else set())
        for system in self._asked:
            if system.lower() not in spellings and not any(store.maps_to(system) for store in self._mapping):
                raise MednerError(f"no lexicon in use has the system {system!r}; they have {', '.join(known)}")

    def wants(self, system: str) -> bool:
        return not self._systems or system.lower() in self._systems

    def chosen(self, concept: Concept) -> list[Concept]:
        """The concept, or if its system was not asked for, its equals in those that were."""
        return [concept] if not self._systems or concept.system.lower() in self._systems else self.completed([concept])

    def with_omop(self, concepts: list[Concept]) -> list[Concept]:
        """Those that were asked for, and the OMOP concepts of the first that has any."""
        if not (self._mapping or self._systems):
            return concepts
        equals = ([found for found in self.completed([concept]) if found.system == "OMOP"] for concept in concepts)
        return [concept for concept in concepts if self.wants(concept.system)] + next(filter(None, equals), [])

    def completed(self, concepts: list[Concept]) -> list[Concept]:
        if not (self._mapping or self._systems):
            return concepts
        found = {(concept.system, concept.code): concept for concept in concepts}
        direct = {concept.system for concept in concepts}
        for concept in concepts:
            for system, code in self.equals(concept.system, concept.code):
                if (
                    system not in direct
                    and (self._systems or system in MAPPED_BY_DEFAULT)
                    and (system, code) not in found
                ):
                    name, kind = next(filter(None, (store.describe(system, code) for store in self._stores)), ("", ""))
                    found[system, code] = Concept(system, code, name, concept.score, kind)
        return [concept for concept in found.values() if not self._systems or concept.system.lower() in self._systems]

    def _equals(self, system: str, code: str) -> list[tuple[str, str]]:
        """Each system is reached once, by the shortest way.

        No way leads through a classification, whose codes are broader.
        """
        reached, frontier, found = {system}, [(system, code)], []
        for _ in range(_MOST_HOPS):
            targets: defaultdict[str, set[str]] = defaultdict(set)
            for source in frontier:
                for to_system, to_code in (target for store in self._mapping for target in store.maps(*source)):
                    if to_system not in reached:
                        targets[to_system].add(to_code)
            reached |= targets.keys()
            step = sorted(
                (name, code)
                for name, codes in targets.items()
                if len(codes) <= _MOST_TARGETS
                for code in (_true_of_all(codes) if name.startswith("ICD10") else codes)
            )
            found += step
            frontier = [target for target in step if not target[0].startswith("ICD")]
        return found


def _true_of_all(codes: set[str]) -> set[str]:
    """A block is no code. Codes of one chapter are alternatives, and only what stands above them is sure to be right.

    >>> _true_of_all({"I10-I16"}), _true_of_all({"E26.01", "E26.09"}), _true_of_all({"E10", "E11"})
    (set(), {'E26.0'}, set())
    """
    chapters = defaultdict(list)
    for code in codes:
        if "-" not in code:
            chapters[code[:1]].append(code)
    shared = map(shared_code, chapters.values())
    return {code for code in shared if len(code) >= _CATEGORY}
