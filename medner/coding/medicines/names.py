"""Look medicines up by name, and ATC codes by class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from medner.coding.medicines import lists
from medner.coding.medicines.lists import BRAND, CLASS, GENERIC, Medicine, key_of
from medner.rules.loading import lexicon_folder

_COMBINING = ("/", "-")
_MOST_PARTS = 4
_ONE_SLIP, _TWO_SLIPS = 7, 11  # the shortest words in which so many letters may be wrong


class MedicineMatch(NamedTuple):
    first: int
    stop: int
    medicine: Medicine


class Medicines:
    """A language's medicines.

    >>> medicines = load_medicines("es")
    >>> medicines.named("Sintrom").ingredients, medicines.named("Sintrom").codes
    ('acenocumarol', ['B01AA07'])
    >>> medicines.prefixes("IECA"), medicines.described("C09AA02").name
    (['C09A', 'C09B'], 'enalapril')
    """

    def __init__(self, lang: str) -> None:
        folder = lexicon_folder(lang) / "medicines"
        self._names = {key_of(medicine.name): medicine for medicine in lists.registered(folder)}
        self._generics = {m.ingredients: m for m in self._names.values() if m.kind in (GENERIC, "combination")}
        self._written = {key_of(medicine.name): self._completed(medicine) for medicine in lists.written(folder)}
        self._names |= self._written | {key_of(medicine.name): medicine for medicine in lists.classes(folder)}
        self._longest: dict[str, int] = {}
        for key in self._names:
            word = key.partition(" ")[0]
            self._longest[word] = max(self._longest.get(word, 0), key.count(" ") + 1)
        self.misspelt = lru_cache(maxsize=1 << 12)(self._misspelt)

    def _completed(self, medicine: Medicine) -> Medicine:
        """A written name has its ingredients' codes unless it gives its own."""
        ingredients = " + ".join(sorted(medicine.parts))
        generic = self._generics.setdefault(ingredients, medicine._replace(name=ingredients, ingredients=ingredients))
        mined = self._names.get(key_of(medicine.name), medicine)
        strengths = medicine.strengths or (mined.strengths if mined.ingredients == ingredients else "")
        return medicine._replace(ingredients=ingredients, atc=medicine.atc or generic.atc, strengths=strengths)

    def named(self, name: str) -> Medicine | None:
        keys = key_of(name).split()
        found = self.at(keys, 0) if keys else None
        return found.medicine if found and found.stop == len(keys) else None

    def generic(self, medicine: Medicine) -> Medicine:
        return self._generics.get(medicine.ingredients, medicine)

    def find(self, keys: Sequence[str]) -> Iterator[MedicineMatch]:
        """The longest names among these match keys, left to right."""
        reached = 0
        for first in [i for i, key in enumerate(keys) if key in self._longest]:
            if first >= reached and (found := self.at(keys, first)):
                reached = found.stop
                yield found

    def at(self, keys: Sequence[str], first: int) -> MedicineMatch | None:
        """The longest name that starts here. "Losartán/HCTZ" is one, since such a combination is sold."""
        found = best = self._listed_at(keys, first)
        parts = found.medicine.parts if found else frozenset()
        for _ in range(_MOST_PARTS - 1):
            if not found or found.stop == len(keys) or keys[found.stop] not in _COMBINING:
                break
            stop = found.stop + 2
            found = self._listed_at(keys, found.stop + 1)
            if found and (combination := self.combining(parts := parts | found.medicine.parts)) and len(parts) > 1:
                best = MedicineMatch(first, found.stop, combination)
            elif not found and stop <= len(keys) and (combination := self._misspelt_part(keys[first:stop], parts)):
                best = MedicineMatch(first, stop, combination)
        return best

    def _misspelt_part(self, keys: Sequence[str], parts: frozenset[str]) -> Medicine | None:
        """A slip in a combination's last word must not leave its first ingredient alone."""
        last = self.misspelt(keys[-1])
        whole = self.combining(parts | last.parts) if last else keys[-1].isalpha() and self.misspelt(" ".join(keys))
        return whole if whole and parts < whole.parts else None

    def combining(self, ingredients: frozenset[str]) -> Medicine | None:
        return self._generics.get(" + ".join(sorted(ingredients)))

    def _listed_at(self, keys: Sequence[str], first: int) -> MedicineMatch | None:
        most = min(self._longest.get(keys[first], 0), len(keys) - first) if first < len(keys) else 0
        for stop in range(first + most, first, -1):
            if medicine := self._names.get(" ".join(keys[first:stop])):
                return MedicineMatch(first, stop, medicine)
        return None

    def _misspelt(self, key: str) -> Medicine | None:
        """The medicine whose name is a letter or two from this word, if no other medicine's is as near."""
        if len(key) < _ONE_SLIP or not key[-1].isalpha():
            return None
        slips = 2 if len(key) >= _TWO_SLIPS else 1
        names = list(self._written) if " " in key else self._alike(key)
        near = process.extract(key, names, scorer=OSA.distance, score_cutoff=slips, limit=None)
        best = [(name, self._names[name]) for name, distance, _ in near if distance == near[0][1]]
        if len({medicine.ingredients for _, medicine in best}) != 1:
            return None
        name, medicine = best[0]
        obscure = medicine.kind == BRAND and name not in self._written
        # Two slips at the front make another substance: "prednisolona" is not "metilprednisolona" misspelt.
        too_far = near[0][1] > 1 and (obscure or name[:2] != key[:2])
        return None if too_far or medicine.guard else medicine

    def _alike(self, key: str) -> list[str]:
        """One slip leaves a word's start or its end as it was."""
        return [*self._by_edge.get(key[:2], ()), *self._by_edge.get(key[-4:], ())]

    @cached_property
    def _by_edge(self) -> dict[str, list[str]]:
        """The names of one word, by their first two letters and by their last four."""
        names = defaultdict(list)
        for key in self._names:
            if len(key) >= _ONE_SLIP - 1 and " " not in key:
                names[key[:2]].append(key)
                names[key[-4:]].append(key)
        return dict(names)

    def prefixes(self, term: str) -> list[str]:
        """The ATC codes that a class or a drug's name covers, as prefixes; a drug's include its combinations'."""
        medicine = self.named(term) or self.misspelt(key_of(term))
        if medicine is None:
            return []
        if medicine.kind == CLASS:
            return [prefix for prefix in f"{medicine.atc}|{medicine.also}".split("|") if prefix]
        own = [*medicine.codes, *self.generic(medicine).codes]
        # A code such as "losartan and diuretics" is shared, and counts only for what all its products hold.
        combined = [code for code, found in self._by_code.items() if all(medicine.parts <= m.parts for m in found)]
        return list(dict.fromkeys([*own, *sorted(combined)]))

    def described(self, code: str) -> Medicine | None:
        """The substance, combination or class that an ATC code stands for. Of several, the one with fewest parts."""
        found = self._by_code.get(code) or [m for m in self._names.values() if m.kind == CLASS and m.atc == code]
        return min(found, key=lambda medicine: (len(medicine.parts), medicine.codes[:1] != [code]), default=None)

    @cached_property
    def _by_code(self) -> dict[str, list[Medicine]]:
        by_code = defaultdict(list)
        for medicine in self._generics.values():
            for code in medicine.codes:
                by_code[code].append(medicine)
        return dict(by_code)


@cache
def load_medicines(lang: str) -> Medicines:
    return Medicines(lang)
