"""Turn coded mentions and terminologies into a codebook's vectors."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from medner.coding.codebook.lists import Listed
from medner.coding.codebook.refinement import OPEN, Refinement
from medner.coding.codebook.settings import ICD10
from medner.coding.codebook.systems import ICD10CM, ICD10PCS
from medner.coding.codebook.vectors import TermOrigin, Vector
from medner.coding.codebook.wording import Stems, Wording
from medner.workbench.codebooks import sources, tables
from medner.workbench.codebooks.sources import Coded

_MOST_STEMS, _SHORT_NAME = 8, 4


@dataclass(frozen=True)
class Classification:
    """ICD-10-CM or ICD-10-PCS in one language."""

    data: Path
    system: str
    lang: str
    wording: Wording
    in_use: frozenset[str]  # the codes that a list or a coder gave

    @cached_property
    def words(self) -> tables.Words:
        return tables.code_words(sources.titles(self.data, self.system, self.lang), self.system, self.wording)

    @cached_property
    def steps(self) -> dict[str, str]:
        """ICD-10-PCS has every operation by every way in, so only the endings in use for each operation are kept."""
        endings = {(code[:3], code[4:]) for code in self.in_use}
        kept = {
            code: stems
            for code, stems in self.words.items()
            if self.system == ICD10CM or code[4:] in ("", "ZZZ") or (code[:3], code[4:]) in endings
        }
        return tables.steps(kept, self.system, self.wording)

    @cached_property
    def refinement(self) -> Refinement:
        return Refinement(self.steps, self.wording)

    def final(self, code: str) -> str | None:
        """The code if it is final, else its "unspecified" one, else itself if it has any beneath it."""
        stem = code if "." in code else f"{code}."
        finals = (code, f"{stem}9", f"{stem}90", f"{stem}0" if len(code) > 4 else "")
        return next((final for final in finals if final in self.words), code if code in self._inner else None)

    @cached_property
    def _inner(self) -> set[str]:
        return {code[:size] for code in self.words for size in (3, 5, 6)}

    @cached_property
    def described(self) -> list[Vector]:
        """A vector for each code that states no side, and for what the open ontologies and indexes call it."""
        found = [(self._usual(code), stems) for code, stems in self.words.items() if self._is_searched(code)]
        if self.system == ICD10CM:
            terms = list(sources.ontology_terms(self.data, ICD10CM, self.lang))
            terms += sources.inclusion_terms(self.data) if self.lang == "en" else []
            finals = [(final, term) for code, term in terms if (final := self.final(code))]
            found += [(code, tables.title_stems(term, self.wording)) for code, term in finals]
        vectors = (Vector(*self._unsided(tuple(sorted(stems)), code), TermOrigin.TERMINOLOGY) for code, stems in found)
        return [vector for vector in dict.fromkeys(vectors) if 0 < len(vector.stems) <= _MOST_STEMS]

    def _is_searched(self, code: str) -> bool:
        return len(code) == 4 if self.system == ICD10PCS else not code.startswith(ICD10.external_causes)

    def _usual(self, code: str) -> str:
        """An X-ray or an ultrasound has nothing left to say after its body part, so it gets its whole code."""
        is_plain_image = code.startswith(ICD10.imaging) and code[2] in "04"
        return code + "ZZZ" if is_plain_image and code + "ZZZ" in self.words else code

    def _unsided(self, stems: Stems, code: str) -> tuple[Stems, str]:
        """The side is read afresh in each mention. Both sides stay, where no code leaves the side open."""
        side, unsided = self.refinement.unsided(code) or ("", code)
        if not side or (side == self.wording.both_sides and OPEN in unsided):
            return stems, code
        return tuple(stem for stem in stems if stem not in self.wording.sides), unsided.rpartition(OPEN)[2]

    def mined(self, mentions: Iterable[Coded]) -> list[Vector]:
        read = ((m, self.wording.classified(self.wording.stems(m.text))) for m in mentions if m.system == self.system)
        vectors = _counted((m, *self._unsided(stems, m.code)) for m, stems in read)
        return [self._named_without_side(vector) for vector in vectors if self._stands_alone(vector)]

    def _named_without_side(self, vector: Vector) -> Vector:
        return vector if self.wording.sides.isdisjoint(self.wording.stems(vector.name)) else vector._replace(name="")

    def _stands_alone(self, vector: Vector) -> bool:
        """Not where the coder took the site from elsewhere in the case, or added the germ's code to a disease's."""
        title, sites = self.words.get(vector.code, frozenset()), self.wording.sites
        if vector.code.startswith(ICD10.germs) and len(title.intersection(vector.stems)) < len(vector.stems) / 2 + 0.5:
            return False
        placed_by_context = title & sites and sites.isdisjoint(vector.stems)
        vague = (self.wording.heads | self.wording.vague).intersection(vector.stems)
        return not (placed_by_context and vague and vector.uses < 2)

    def bridged(self, linked: Sequence[Coded], known: Sequence[Vector], maps: dict[str, str]) -> Iterator[Vector]:
        """Mentions with one SNOMED CT id are synonyms, so a code that is known for some of them is the others' too."""
        codes = {
            frozenset(v.stems): v.code for v in sorted(known, key=lambda v: (v.source == TermOrigin.LISTED, v.uses))
        }
        synonyms: defaultdict[str, dict[Stems, None]] = defaultdict(dict)
        for mention in linked:
            if mention.exact and mention.code.isdigit() and mention.procedure == (self.system == ICD10PCS):
                synonyms[mention.code][self.wording.classified(self.wording.stems(mention.text))] = None
        for concept, names in synonyms.items():
            votes = Counter(codes[key] for key in map(frozenset, names) if key in codes)
            if code := votes.most_common(1)[0][0] if votes else self.final(maps.get(concept, "")):
                new = (stems for stems in names if 0 < len(stems) <= _MOST_STEMS and frozenset(stems) not in codes)
                vectors = (Vector(tuple(sorted(stems)), code, TermOrigin.BRIDGED) for stems in new)
                yield from filter(self._stands_alone, vectors)


def _counted(uses: Iterable[tuple[Coded, Stems, str]]) -> Iterator[Vector]:
    """A vector for each set of stems and code, named by its commonest unbroken spelling."""
    having: defaultdict[Stems, set[str]] = defaultdict(set)
    coded: defaultdict[tuple[Stems, str], list[Coded]] = defaultdict(list)
    for mention, stems, code in uses:
        having[key := tuple(sorted(stems))].add(mention.document)
        coded[key, code].append(mention)
    for (key, code), mentions in sorted(coded.items()):
        if key:
            spellings = Counter(_plain(m.text) for m in mentions if len(m.spans) < 2 and m.exact)
            name = spellings.most_common(1)[0][0] if spellings else ""
            documents = len({mention.document for mention in mentions})
            yield Vector(key, code, TermOrigin.CORPUS, name, documents, len(having[key]), mentions[0].procedure)


def _plain(text: str) -> str:
    """Without the capital that only opens a sentence."""
    text = " ".join(text.split())
    if text.isupper() and " " in text:
        return text.lower()
    return text[:1].lower() + text[1:] if text[1:2].islower() else text


def snomed_vectors(
    linked: Sequence[Coded], ontology: Iterable[tuple[str, str]], lists: dict[bool, list[Listed]], wording: Wording
) -> list[Vector]:
    """The corpora's mentions, the ontologies' names, and the written variants of any name among those.

    `lists` has the written procedures under True, and the problems under False.
    """
    mined = list(_counted((m, wording.stems(m.text), m.code) for m in linked if m.code.isdigit()))
    named = (Vector(tuple(sorted(wording.stems(term))), code, TermOrigin.TERMINOLOGY) for code, term in ontology)
    vectors = mined + [vector for vector in dict.fromkeys(named) if 0 < len(vector.stems) <= _MOST_STEMS]
    known = {(v.stems, v.procedure): v.code for v in sorted(vectors, key=lambda vector: vector.uses)}
    names = {v.code: v.name for v in sorted(mined, key=lambda v: (v.uses, -len(v.name))) if v.name}
    listed_names: dict[str, str] = {}
    for procedure, listed in lists.items():
        for item in listed:
            key = tuple(sorted(item.stems))
            if key and (code := known.get((tuple(sorted(wording.stems(item.name))), procedure))):
                listed_names.setdefault(code, item.name)
                if (key, procedure) not in known:
                    vectors.append(Vector(key, code, TermOrigin.BRIDGED, procedure=procedure))
    names |= listed_names
    return [vector._replace(name=names.get(vector.code, "")) for vector in dict.fromkeys(vectors)]


def foreign_names(foreign: Iterable[tuple[str, str]], own: Iterable[Vector], wording: Wording) -> list[Vector]:
    """Another language's short names of the concepts that have none in this one. The encoder finds the cognates."""
    named = {vector.code for vector in own}
    read = ((tuple(sorted(wording.stems(term))), code) for code, term in foreign if code not in named)
    return [
        Vector(stems, code, TermOrigin.BRIDGED) for stems, code in dict.fromkeys(read) if 0 < len(stems) <= _SHORT_NAME
    ]
