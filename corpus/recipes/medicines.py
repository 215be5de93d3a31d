"""Mine lexicons/*/medicines/registered.tsv from the medicine registries.

    python corpus/recipes/medicines.py DATA/terminologies

Only bare facts are kept: a name's ingredients, its ATC codes and its marketed strengths. A code that the WHO's index
lacks is dropped. With --check, it reports the codes of all the medicine lists that the index lacks, and writes nothing.
"""

import argparse
import csv
import gzip
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from medner.discovery.words import load_words
from medner.rules.loading import lexicon_folder
from medner.text.keys import fold

WORDING = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SALTS, FORMS, NOT_BRANDS = (set(WORDING[name].split()) for name in ("salts", "forms", "not_brands"))
WEAK = {name.strip() for name in WORDING["weak"].split(",")}
LOCAL = ("A01", "C05", "D", "G01", "G02CC", "M02", "R01A", "R02", "S", "V", "B05", "A07A", "A07E")
USUAL = set(WORDING["usual"]["codes"].split())
COMMON_ZIPF, EVERYDAY_ZIPF = 2.3, 3.5  # a brand that is so frequent a word needs evidence, or is left out
SOUNDS = [
    ("ph", "f"), ("th", "t"), ("y", "i"), ("ch|k|qu|z", "c"), ("h", ""), ("mf", "nf"), (r"(.)\1", r"\1"),
    ("^es(?=[ptc])", "s"), ("uro$", "id"), ("ous$", "os"), ("ium$", ""),
    ("^(sod|potas|calc|magnes)ic[oa]$", r"\1"), ("[aeio]+$", ""),
]  # fmt: skip
STRENGTH = re.compile(
    r"(?<![\d.,/])(\d+(?:[.,]\d+)?) ?(mg|g|mcg|microgramos?|μg|ui|u\.i)\b(?! ?/ ?(?:ml|g|\d+ ?(?:mg|g|mcg|micro))\b)"
)
UNITS = {"mg": "mg", "g": "g", "ui": "[iU]", "u.i": "[iU]"}
Ingredients = tuple[str, ...]  # English names, sorted


class Product(NamedTuple):
    name: str
    ingredients: Ingredients
    atc: str  # empty where the index lacks it
    weight: int  # a product on sale in Spain says most about what a name usually means


@dataclass
class Facts:
    ingredients: Counter[Ingredients] = field(default_factory=Counter)
    codes: Counter[str] = field(default_factory=Counter)
    strengths: set[tuple[str, float]] = field(default_factory=set)

    def add(self, product: Product) -> None:
        self.ingredients[product.ingredients] += product.weight
        if product.atc:
            self.codes[product.atc] += product.weight
        if len(product.ingredients) == 1 and (found := STRENGTH.search(product.name)):
            number = re.sub(r"^([1-9]\d*)\.(\d00)$", r"\1\2", found[1]).replace(",", ".")
            self.strengths.add((UNITS.get(found[2], "ug"), float(number)))


def rows(path: Path, delimiter: str = "\t") -> Iterator[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file, delimiter=delimiter)


def words(text: str) -> list[str]:
    return re.findall(r"[a-zñ]+|\d+", " ".join(map(fold, text.split())))


@cache
def sound(word: str) -> str:
    """What the Spanish and English spellings of a substance share."""
    for old, new in SOUNDS if len(word) > 3 else ():
        word = re.sub(old, new, word)
    return word


def sounds(text: str) -> frozenset[str]:
    return frozenset(sound(word) for word in words(text) if word != "de")


class Substances:
    """The substances of the ATC index, and what the registries call them."""

    def __init__(self, index: dict[str, str], drugbank: list[list[str]]) -> None:
        self.codes: defaultdict[str, list[str]] = defaultdict(list)
        for code, title in index.items():
            if len(code) == 7 and " and " not in title and not re.search(WORDING["not_substances"], title):
                self.codes[re.sub(r" \([^)]*\)$", "", title).lower()].append(code)
        self._by_sound: defaultdict[str, list[str]] = defaultdict(list)
        for name in self.codes:
            self._by_sound[max(sorted(sounds(name)), key=len)].append(name)
        self.synonyms = {name: names for names in drugbank for name in names if name in self.codes}
        self._synonym_of = {other: name for name, names in self.synonyms.items() for other in names}
        self.spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def named(self, text: str) -> str | None:
        """The substance in a registry's wording of an ingredient: "AMLODIPINO BESILATO" is amlodipine."""
        if same := next((WORDING["same"][word] for word in words(text) if word in WORDING["same"]), None):
            return str(same)
        heard = sounds(text)
        found = [name for key in sorted(heard) for name in self._by_sound.get(key, ()) if sounds(name) <= heard]
        telling = {sound(word) for word in words(text) if word not in SALTS}
        found = [name for name in found if name not in WEAK or telling <= sounds(name)]
        if found:
            return max(found, key=lambda name: (len(sounds(name) & telling), len(sounds(name)), len(name)))
        return self._synonym_of.get(text.lower()) or self._synonym_of.get(unsalted(text))

    def learn(self, text: str, weight: int, strict: bool) -> str | None:
        name = self.named(text)
        if name is None:
            name = None if strict else unsalted(text)
            spelling = name
        else:
            spelling = " ".join(word for word in words(text) if sound(word) in sounds(name))
            spelling = spelling if len(sounds(spelling)) == len(sounds(name)) else "" if strict else unsalted(text)
        if name and spelling:
            self.spellings[name][in_order(spelling)] += weight
        return name

    def spanish(self, name: str) -> str | None:
        if name in WORDING["names"]["es"]:
            return str(WORDING["names"]["es"][name])
        if self.spellings.get(name):
            return accented(self.spellings[name].most_common(1)[0][0])
        spelt = re.sub(r"ch(?=[lr])", "c", name).replace("ph", "f").replace("th", "t").replace("y", "i")
        endings = WORDING["spanish_endings"].items()
        guesses = [spelt.removesuffix(old) + new for old, new in endings if spelt.endswith(old)] or [spelt]
        confirmed = [guess for guess in [spelt + "o", *guesses] if guess in self.synonyms.get(name, ())]
        return accented(confirmed[0]) if confirmed and " " not in name else None


def unsalted(text: str) -> str:
    kept = [word for word in words(text.split("(")[0]) if word not in SALTS]
    return " ".join(kept if len("".join(kept)) > 6 else words(text))


def in_order(spelling: str) -> str:
    """The registries invert "acido folico" and "cloruro de potasio"."""
    spelling = re.sub(r"^(.*) acido$", r"acido \1", spelling)
    spelling = re.sub(r"^(\w+) (\w+(?:ato|uro|oxido))$", r"\2 \1", spelling)
    return re.sub(r"^(\w+(?:ato|uro|oxido)) (?!\w+(?:ic[oa]|oso)$)(\w+)$", r"\1 de \2", spelling)


def accented(name: str) -> str:
    for old, new in WORDING["accents"]:
        name = re.sub(old, new, name)
    return name


def products(folder: Path, index: dict[str, str], substances: Substances) -> Iterator[Product]:
    by_code = {code: name for name, codes in substances.codes.items() for code in codes}
    leaves = {code for code in index if len(code) > 4} - {code[:5] for code in index if len(code) == 7}

    def product(name: str, listed: list[str], atc: str, weight: int, strict: bool) -> Product:
        found = [substances.learn(text, weight, strict) for text in listed if text.strip()]
        ingredients = tuple(sorted({name for name in found if name})) if all(found) else ()
        if not ingredients and atc in by_code:
            ingredients = (by_code[atc],)
        if len(ingredients) == 1 and ingredients[0] in substances.codes and atc not in index:
            # The index has since moved the substance: take its code in the same group.
            atc = next((code for code in substances.codes[ingredients[0]] if code[0] == atc[:1]), "")
        plain = " ".join(map(fold, name.replace("®", " ").replace("™", " ").split()))
        return Product(plain, ingredients, atc if atc in leaves else "", weight)

    for row in rows(folder / "aemps-cima/medicamentos.tsv.gz"):
        listed = row["ingredients"].split(", ")
        yield product(row["name"], listed, row["atc"], 12 if row["marketed"] == "SI" else 4, strict=False)
    for row in rows(folder / "latam-medicines/colombia_invima.tsv.gz"):
        listed = [text.split("EQUIVALENTE")[0] for text in row["principio_activo"].split(" + ")]
        yield product(row["producto"], listed, row["atc"], 1, strict=True)


def brand_of(product: Product, generic_sounds: set[str]) -> list[str]:
    """The words before the strength or form; none for a product that is named by its ingredient."""
    name: list[str] = []
    for word in re.split(r"[ -]+", re.split(r"[^a-zñ -]", product.name)[0].strip()):
        if not word or word in FORMS:
            break
        name.append(word)
    if not name or name[0] in NOT_BRANDS | SALTS or (len(name[0]) > 2 and sound(name[0]) in generic_sounds):
        return []
    return name[:3] if len("".join(name[:3])) > 3 and not re.search(r"(tabletas?|capsulas?|solucion)$", name[0]) else []


def ranked(codes: Counter[str], others: Iterable[str] = ()) -> list[str]:
    """The usual code first: a systemic one, unless nearly all the products are for local use."""
    weights = {code: codes[code] * (1 if code.startswith(LOCAL) else 8) for code in [*codes, *others]}
    return sorted(weights, key=lambda code: (code not in USUAL, -weights[code], code.startswith(LOCAL), code))


def strengths_text(strengths: set[tuple[str, float]]) -> str:
    units = sorted({unit for unit, _ in strengths})
    return "|".join(" ".join([*(f"{n:.10g}" for u, n in sorted(strengths) if u == unit), unit]) for unit in units)


class Registry:
    def __init__(self, folder: Path) -> None:
        self.folder, self.index = folder, atc_index(folder)
        drugbank = [
            [name.lower() for name in [row["Common name"], *row["Synonyms"].split(" | ")]]
            for row in rows(folder / "drugbank-vocabulary/drugbank_vocabulary.csv.gz", ",")
        ]
        self.substances = Substances(self.index, drugbank)
        self.products = [product for product in products(folder, self.index, self.substances) if product.ingredients]
        self.generics: defaultdict[Ingredients, Facts] = defaultdict(Facts)
        for product in self.products:
            self.generics[product.ingredients].add(product)
        self.indexed_pairs: defaultdict[Ingredients, list[str]] = defaultdict(list)
        for code, title in self.index.items():
            parts = tuple(sorted(re.split(", | and ", title)))
            if len(parts) > 1 and all(part in self.substances.codes for part in parts):
                self.indexed_pairs[parts].append(code)
        people = ("given_male", "given_female", "surnames", "municipios")
        self.proper_names = {
            fold(next(iter(row.values())))
            for name in people
            for row in list(rows(folder / f"ine-names-places/{name}.tsv.gz"))[:9000]
        }

    def codes(self, ingredients: Ingredients) -> list[str]:
        """The index's own codes for it, in order of use; else the one that the registries give it."""
        used = self.generics[ingredients].codes if ingredients in self.generics else Counter()
        own = (
            self.substances.codes.get(ingredients[0]) if len(ingredients) == 1 else self.indexed_pairs.get(ingredients)
        )
        if own:
            return ranked(Counter({code: used[code] for code in own}))
        return [code for code in ranked(used) if used[code] * 5 >= max(used.values()) and used[code] > 1]

    def strengths(self, ingredients: Ingredients) -> str:
        return strengths_text(self.generics[ingredients].strengths) if ingredients in self.generics else ""

    def brands(self) -> Iterator[tuple[str, Ingredients, list[str], str]]:
        generic_sounds = {
            sound(word) for spelt in self.substances.spellings.values() for word in words(" ".join(spelt))
        }
        generic_sounds |= {sound(name) for name in self.substances.codes}
        whole: defaultdict[str, Facts] = defaultdict(Facts)
        first: defaultdict[str, Facts] = defaultdict(Facts)
        members = defaultdict(list)
        for product in self.products:
            if name := brand_of(product, generic_sounds):
                whole[" ".join(name)].add(product)
                first[name[0]].add(product)
                members[" ".join(name)].append(product)
                members[name[0]].append(product)
        families = {name: facts for name, facts in first.items() if len(facts.ingredients) == 1 and len(name) > 3}
        for name, facts in (whole | families).items():
            ingredients, weight = facts.ingredients.most_common(1)[0]
            if weight < 0.6 * facts.ingredients.total():
                continue
            alike = Facts()
            for product in members[name]:
                if product.ingredients == ingredients:
                    alike.add(product)
            own = self.codes(ingredients)
            # A registry that disagrees with the index about a substance's code is mistaken.
            codes = [code for code in ranked(alike.codes) if code in own] or own or ranked(alike.codes)
            yield name, ingredients, codes, strengths_text(alike.strengths)

    def us_names(self) -> Iterator[tuple[str, Ingredients]]:
        for row in rows(self.folder / "rxterms/aliases.tsv.gz"):
            parts = row["ingredient"].lower().split(" / ")
            ingredients = tuple(sorted({self.substances.named(part) or part for part in parts}))
            for name in (row["alias"].lower(), *(parts if len(parts) == 1 else ())):
                if re.fullmatch(r"[a-z][a-z -]{3,30}", name) and len(ingredients) <= 4:
                    yield name, ingredients

    def guard(self, name: str, lang: str, brand: bool) -> str:
        """A brand that is also an everyday word, a person or a town counts only with evidence."""
        general, parts = load_words(lang), words(name)
        common = all(
            len(word) < 5 or word in self.proper_names or general.word(word).zipf >= COMMON_ZIPF for word in parts
        )
        return "word" if brand and common else ""


def atc_index(folder: Path) -> dict[str, str]:
    return {row["atc_code"]: row["atc_name"] for row in rows(folder / "atc/who_atc_2026_en.tsv.gz")}


def listing(registry: Registry, lang: str) -> list[list[str]]:
    substances = registry.substances
    spell = substances.spanish if lang == "es" else lambda name: WORDING["names"]["en"].get(name, name)
    listed: dict[str, list[str]] = {}

    def add(name: str | None, kind: str, ingredients: Ingredients, codes: list[str], strengths: str = "") -> None:
        spelt = [spell(ingredient) or ingredient for ingredient in ingredients]
        if name and 3 < len(name) < 70 and len(spelt) <= 4 and 3 < min(map(len, spelt)) <= max(map(len, spelt)) < 45:
            if kind == "brand" and load_words(lang).word(name).zipf >= EVERYDAY_ZIPF:
                return
            guard = registry.guard(name, lang, kind == "brand")
            row = [name, kind, " + ".join(sorted(spelt)), "|".join(codes), strengths, guard]
            listed.setdefault(" ".join(words(name)), row)

    known = {*substances.synonyms, *WORDING["same"].values()} | {*substances.spellings}
    if lang == "en":
        known = {name for name in known if name in substances.codes or name in WORDING["same"].values()}
        known |= {name for _, ingredients in registry.us_names() for name in ingredients if name in substances.codes}
    for name in sorted(known, key=lambda name: (name not in substances.codes, name)):
        if codes := registry.codes((name,)):
            spellings = [spell(name), *(sorted(substances.spellings.get(name, ())) if lang == "es" else [name])]
            for number, spelling in enumerate(spellings):
                add(spelling, "synonym" if number else "generic", (name,), codes, registry.strengths((name,)))
    for ingredients in sorted({*registry.generics, *registry.indexed_pairs}):
        spelt = [spell(name) for name in ingredients if name in known]
        if 1 < len(ingredients) == len(spelt) <= 3 and all(spelt) and (codes := registry.codes(ingredients)):
            add("/".join(sorted(map(str, spelt))), "combination", ingredients, codes)
    for product in _products(registry, lang):
        add(*product)
    return [listed[key] for key in sorted(listed)]


def _products(registry: Registry, lang: str) -> Iterator[tuple[str, str, Ingredients, list[str], str]]:
    """The name, kind, ingredients, codes and strengths of what is sold in the language's country."""
    if lang == "es":
        for name, ingredients, codes, strengths in registry.brands():
            yield name, "brand", ingredients, codes, strengths
        return
    for name, ingredients in sorted(set(registry.us_names())):
        generic = len(ingredients) == 1 and bool(sounds(name) & sounds(ingredients[0]))
        if (codes := registry.codes(ingredients)) or not generic:
            yield name, "synonym" if generic else "brand", ingredients, codes, ""


def unknown_codes(index: dict[str, str]) -> Iterator[str]:
    for path in sorted(lexicon_folder("es").parent.glob("*/medicines/*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                codes = f"{row.get('atc') or ''}|{row.get('also') or ''}".split("|")
                yield from (f"{path.name}: {code}" for code in codes if code and code not in index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("terminologies", type=Path)
    parser.add_argument("--check", action="store_true")
    args = parser.parse_args()
    if args.check:
        raise SystemExit("\n".join(unknown_codes(atc_index(args.terminologies))) or None)
    registry = Registry(args.terminologies)
    for lang in ("es", "en"):
        table = [["name", "kind", "ingredients", "atc", "strengths", "guard"], *listing(registry, lang)]
        lines = ["\t".join(row).rstrip("\t") + "\n" for row in table]
        (lexicon_folder(lang) / "medicines/registered.tsv").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
