"""Write lexicons/*/privacy, the lists of names, places and usual words: python corpus/recipes/names.py DATA"""

import gzip
import re
import sys
import tomllib
from collections import Counter
from itertools import groupby
from pathlib import Path

from faker import Faker
from identifiers import GRAMMARS, census, faker_names, real_lines, towns
from ward import LEXICONS, WARD, names, rows

from medner import Document, read_corpus
from medner.text.keys import fold
from medner.workbench.corpora.ward import written_notes

GIVEN, SURNAMES, SURROGATES = 2500, 6000, 400
EVERYDAY = 3  # uses in lower case
NAMESAKES = ("eponym", "sign", "scale", "device", "anatomy", "operation", "namesake", "germ")  # slots of es.toml


def keys_of(phrases: list[str]) -> list[str]:
    return list(dict.fromkeys(fold(phrase) for phrase in phrases if phrase.isalpha() and len(phrase) > 2))


def spanish(places: Path) -> tuple[dict[str, list[str]], list[str]]:
    """The commonest names of each kind, and all names. One that is of two kinds goes to the commoner."""
    counts = {sex: census(places, "nombre", "frec", f"given_{sex}") for sex in ("female", "male")}
    counts["surname"] = census(places, "apellido", "frec_pri", "surnames")
    locales = ["es_ES", "es_MX", "es_CO"]
    accented = {fold(name): name for kind in ("first_names", "last_names") for name in faker_names(locales, kind)}
    listed = {
        kind: [
            accented.get(fold(name), name)
            for name, count in own.items()
            if name.isalpha() and count == max(other.get(name, 0) for other in counts.values())
        ][: SURNAMES if kind == "surname" else GIVEN]
        for kind, own in counts.items()
    }
    villages = [town for town in towns(places, "municipios") if " de " in town and len(town) < 24]
    return listed | {"place": villages[::4]}, [name for own in counts.values() for name in own]


def english() -> tuple[dict[str, list[str]], list[str]]:
    kinds = {"female": "first_names_female", "male": "first_names_male", "surname": "last_names"}
    listed = {kind: list(dict.fromkeys(faker_names(["en_US", "en_GB"], field))) for kind, field in kinds.items()}
    Faker.seed(0)
    faker = Faker("en_US")
    every = [name for own in listed.values() for name in own] + faker_names(["en"], "first_names")
    return listed | {"place": [faker.city() for _ in range(SURROGATES)]}, every + faker_names(["en"], "last_names")


def clinical_words(lang: str) -> set[str]:
    folder = LEXICONS / lang
    terms = names(rows(*folder.glob("terms/*/*.tsv"), folder / "analytes.tsv"), "name", "variants")
    terms += names(rows(folder / "analytes.tsv", *folder.glob("abbreviations-*.tsv")), "short")
    drugs = names(rows(folder / "medicines/registered.tsv"), "name") + names(
        rows(folder / "medicines/written.tsv"), "names"
    )
    return {fold(word) for term in terms for word in re.findall(r"\w+", term)} | {fold(d.split()[0]) for d in drugs}


def namesakes() -> set[str]:
    slots = tomllib.loads((GRAMMARS / "es.toml").read_text())["slots"]
    return {fold(word) for slot in NAMESAKES for word in re.findall(r"\w+", slots[slot][0])}


def without_identifiers(doc: Document) -> str:
    """Ages and kinship words stay."""
    letters = list(doc.text)
    for entity in doc.entities:
        if entity.label.startswith(("I", "NOMBRE", "CORREO", "CALLE", "TERRITORIO", "HOSPITAL", "CENTRO", "PAIS")):
            letters[entity.start : entity.end] = " " * (entity.end - entity.start)
    return "".join(letters)


def usual_words(lang: str, data: Path, every_name: list[str], given: set[str]) -> set[str]:
    """Words that real lines have in lower case, or that fully marked texts have outside their identifiers."""
    cases = read_corpus(data / "es/meddocan/train") if lang == "es" else []
    prose = " ".join(real_lines(lang, data))
    uses = Counter(fold(word) for word in re.findall(r"\w+", prose) if word.islower())
    proper = set(map(fold, every_name))
    words = {key for key, count in uses.items() if count >= EVERYDAY or key not in proper}
    marked = " ".join(map(without_identifiers, [*cases, *written_notes(WARD / lang)]))
    return words | {fold(word) for word in re.findall(r"\w+", marked) if word.islower() or fold(word) not in given}


def write(path: Path, lists: dict[str, list[str]]) -> None:
    lines = [
        f"{kind}\t{'|'.join(group)}\n"
        for kind, entries in lists.items()
        for _, group in groupby(sorted(set(entries)), lambda entry: entry[:2])
    ]
    path.write_text("".join(["kind\tentries\n", *lines]), encoding="utf-8")


def main(data: Path) -> None:
    for lang, (listed, every) in {"es": spanish(data / "terminologies/ine-names-places"), "en": english()}.items():
        # Referrals and dictated notes write names in lower case too, but seldom the same one three times.
        uses = Counter(
            fold(word) for line in real_lines(lang, data) for word in re.findall(r"\w+", line) if word.islower()
        )
        clinical = clinical_words(lang)
        given = set(map(fold, listed["female"] + listed["male"]))
        usual = sorted(filter(str.isalpha, usual_words(lang, data, every, given) | clinical | namesakes()))
        (LEXICONS / lang / "privacy/words.txt.gz").write_bytes(gzip.compress("\n".join(usual).encode(), mtime=0))
        keys = {kind: keys_of(listed[kind]) for kind in ("female", "male", "surname")}
        keys["everyday"] = [key for key in keys_of(every) if uses[key] >= EVERYDAY]
        keys["clinical"] = [key for key in keys_of(every) if key in clinical]
        write(LEXICONS / lang / "privacy/names.tsv", keys)
        # A surrogate that reads as a word or a term would change the note's facts.
        plain = {
            kind: [name for name in own if not uses[fold(name)] and fold(name) not in clinical and len(name) > 3][
                :SURROGATES
            ]
            for kind, own in listed.items()
        }
        write(LEXICONS / lang / "privacy/surrogates.tsv", plain)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
