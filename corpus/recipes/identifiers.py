"""Write the identifier model's training text: python corpus/recipes/identifiers.py DATA OUT

corpus/identifiers/README.md has the sources and the grammars' notation.
"""

import gzip
import importlib
import json
import random
import re
import string
import sys
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

from faker import Faker
from ward import LEXICONS, ROOT, WARD, english_notes, names, rows, terms_of

from medner import Document, read_corpus
from medner.formats.json import to_json
from medner.rules.loading import load_segmenter
from medner.text.keys import fold
from medner.text.tokens import Gap
from medner.workbench.corpora.ward import written_notes

NOTES = {"es": 22000, "en": 12000}
REWRITTEN_CASES = 6  # copies of MEDDOCAN with other identifiers
LISTED = {"given": 5000, "surname": 12000}  # the commonest; rarer ones teach the model to do without its lists
OPEN, MIDDLE, CLOSE = "\x01\x02\x03"  # around a mark's label and text
MARK = re.compile(f"{OPEN}(\\w+){MIDDLE}(.*?){CLOSE}", re.DOTALL)
BARE_YEAR = re.compile(rf"(?<=[a-zA-Z)] )(?:19[5-9]|20[012])\d(?=[.,;)])(?!.\d)(?![^{OPEN}]*{CLOSE})")
WARD_LABELS = {
    "Iname": "NOMBRE_SUJETO_ASISTENCIA",
    "Istaff": "NOMBRE_PERSONAL_SANITARIO",
    "Inumber": "ID_SUJETO_ASISTENCIA",
    "Iphone": "NUMERO_TELEFONO",
    "Iemail": "CORREO_ELECTRONICO",
    "Iaddress": "CALLE",
    "Iplace": "TERRITORIO",
    "Iinstitution": "INSTITUCION",
    "Idate": "FECHAS",
    "Ijob": "PROFESION",
}
REWRITTEN = {"CALLE": "street", "TERRITORIO": "place", "HOSPITAL": "hospital", "PAIS": "country"}
SEGMENT = load_segmenter("es")  # for both languages, as in use
SHORT_SENTENCE, LONG_LINE = 45, 140  # characters
ORDINARY = 3  # uses in lower case that show a word to be an ordinary one
GRAMMARS = ROOT / "corpus/identifiers"
chance = random.Random(0)


def marked(label: str, text: str) -> str:
    return OPEN + label + MIDDLE + MARK.sub(r"\2", text) + CLOSE


def census(folder: Path, column: str, count: str, *files: str) -> dict[str, int]:
    listed = rows(*(folder / f"{file}.tsv.gz" for file in files))
    counts = {
        re.sub(r" (De|Del|La|Los)(?= )", lambda m: m[0].lower(), r[column].title()): int(r[count]) for r in listed
    }
    return dict(sorted(counts.items(), key=lambda item: -item[1]))


def towns(folder: Path, *files: str) -> list[str]:
    names = (name for row in rows(*(folder / f"{file}.tsv.gz" for file in files)) for name in row["nombre"].split("/"))
    return [" ".join(reversed(name.split(", "))) for name in names]


def faker_names(locales: Iterable[str], kind: str) -> list[str]:
    providers = (Faker(locale).provider("faker.providers.person") for locale in locales)
    return [name for provider in providers for name in getattr(provider, kind)]


def spliced(names: list[str]) -> Callable[[], str]:
    """Names that are on no list: the start of one and the end of another."""
    long = [name for name in names if name.isalpha() and len(name) > 4]
    return lambda: chance.choice(long)[: chance.randint(2, 4)] + chance.choice(long)[-chance.randint(3, 5) :].lower()


def weighted(counts: dict[str, int]) -> Callable[[], str]:
    """Rare names are drawn more often than they are borne."""
    names, weights = list(counts), list(accumulate(count**0.6 for count in counts.values()))
    return lambda: chance.choices(names, cum_weights=weights)[0]


def one_of(*pools: list[str] | Callable[[], str]) -> Callable[[], str]:
    return lambda: pool() if callable(pool := chance.choice(pools)) else chance.choice(pool)


class Grammar:
    """Fills one language's templates, and marks what its real lines already hold."""

    def __init__(self, lang: str, places: Path) -> None:
        spanish, own = (tomllib.loads((GRAMMARS / f"{name}.toml").read_text()) for name in ("es", lang))
        self.labels, self.slots = spanish["labels"], spanish["slots"] | own["slots"]
        for file in (GRAMMARS / lang).glob("*.txt"):
            self.slots[file.stem] = [
                line.replace(r"\n", "\n").replace(r"\t", "\t") for line in file.read_text().splitlines()
            ]
        self.openings = [(template, re.compile(pattern)) for template, pattern in own["openings"]]
        self.marks = [(label, re.compile(pattern)) for label, pattern in own["marks"]]
        self.doubtful = re.compile(own["doubtful"])
        given, surnames = (faker_names(own["faker"], kind) for kind in ("first_names", "last_names"))
        far_given, far_surnames = (faker_names(own["foreign"], kind) for kind in ("first_names", "last_names"))
        fakers = [Faker(locale) for locale in own["faker"]]
        cities = [faker.administrative_unit() for faker in fakers for _ in range(150)]
        self.lists = {"given": given, "surname": surnames, "place": cities}
        if lang == "es":
            counted = census(places, "nombre", "frec", "given_female", "given_male")
            families = census(places, "apellido", "frec_pri", "surnames")
            villages, provinces = towns(places, "municipios"), towns(places, "provincias", "islas", "autonomias")
            self.lists["given"] = given + list(counted)[: LISTED["given"]]
            self.lists["surname"] = surnames + list(families)[: LISTED["surname"]]
            self.lists["place"] = cities + villages + provinces
            common_given, common_surname = weighted(counted), weighted(families)
        else:
            villages, provinces = [faker.city() for faker in fakers for _ in range(2000)], world_cities()
            common_given, common_surname = one_of(given), one_of(surnames)
        terms = terms_of(lang, chance)
        self.lists["medicine"] = terms["CHEM"]
        self.lists["job"] = self.choices("job")
        self.lists["place"] += self.choices("far_town")
        self.terms = [*terms["DISO"], *terms["PROC"]]
        analytes = names(rows(LEXICONS / lang / "analytes.tsv"), "name", "variants", "short")
        abbreviations = names(rows(*sorted((LEXICONS / lang).glob("abbreviations-*.tsv"))), "short")
        self.terms += analytes
        short_terms = [term for term in self.terms if term.count(" ") < 2]
        coined = spliced(surnames + far_surnames)
        self.drawn = {
            "given": one_of(*[common_given] * 6, given, given, given, far_given, far_given, spliced(given)),
            "surname": one_of(
                *[common_surname] * 12, *[surnames] * 4, *[far_surnames] * 4, coined, coined, self.eponym
            ),
            "capital_surname": lambda: self.drawn["surname"]().upper(),
            "coined": one_of(coined, spliced(villages)),
            "letter": lambda: chance.choice(string.ascii_lowercase),
            "capitalised": lambda: chance.choice([str.title, str.capitalize])(chance.choice(short_terms)),
            "analyte": one_of(analytes),
            "abbreviation": one_of(abbreviations),
            "town": one_of(villages),
            "city": one_of(cities, provinces, provinces, world_cities()),
            "country": fakers[-1].country,
            "login": lambda: fold(common_surname()),
            "problem": one_of(terms["DISO"]),
            "drug": lambda: chance.choice([str.capitalize, str])(chance.choice(terms["CHEM"])),
            "procedure": one_of(terms["PROC"]),
            "hash": lambda: "#",
            "bar": lambda: "|",
        }

    def choices(self, slot: str) -> list[str]:
        return self.slots[slot][0].strip("[]").split("|")

    def eponym(self) -> str:
        return self.fill(chance.choice(["<eponym>", "<sign>"]))

    def fill(self, template: str) -> str:
        while choice := re.search(r"\[([^][]*)]", template):
            template = template[: choice.start()] + chance.choice(choice[1].split("|")) + template[choice.end() :]
        return re.sub(r"<(\d+)-(\d+)>|<(\w+)>|[#§]", self.filling, template)

    def filling(self, slot: re.Match[str]) -> str:
        low, high, name = slot.groups()
        if low:
            return str(chance.randint(int(low), int(high))).zfill(len(low))
        if not name:
            return chance.choice(string.digits if slot[0] == "#" else string.ascii_uppercase)
        text = self.drawn[name]() if name in self.drawn else self.fill(chance.choice(self.slots[name]))
        return marked(self.labels[name], text) if name in self.labels else text

    def real(self, line: str) -> str:
        for label, pattern in self.marks:
            parts = re.split(f"({OPEN}.*?{CLOSE})", line)
            parts[::2] = [
                pattern.sub(lambda found, label=label: self.marking(label, found), part) for part in parts[::2]
            ]
            line = "".join(parts)
        return line

    def marking(self, label: str, found: re.Match[str]) -> str:
        mark = self.fill(label) if label.startswith("<") else marked(label, found[1])
        return found.string[found.start() : found.start(1)] + mark + found.string[found.end(1) : found.end()]

    def usable(self, lines: list[str]) -> list[str]:
        """The lines, marked, but for those that may hold an identifier that no pattern marks."""
        ordinary = {fold(word) for line in lines for word in re.findall(r"\b[a-záéíóúñ]+\b", line)}
        proper = {fold(name) for kind in ("given", "surname", "place") for name in self.lists[kind]} - ordinary
        proper -= {
            fold(word) for kind in ("eponym", "sign", "scale") for word in re.findall(r"\w+", self.slots[kind][0])
        }
        kept = []
        for line in map(self.real, lines):
            rest = MARK.sub("_", line)
            if not self.doubtful.search(rest) and proper.isdisjoint(map(fold, re.findall(r"\w{3,}", rest))):
                kept.append(line)
        return kept

    def opened(self, lines: list[str]) -> Callable[[], str]:
        """Real lines, each with an identifier set into it."""
        hosts = [(template, list(filter(None, map(pattern.search, lines)))) for template, pattern in self.openings]
        weights = [len(found) ** 0.5 for _, found in hosts]

        def line() -> str:
            [(template, places)] = chance.choices(hosts, weights)
            found = chance.choice(places)
            words = found[0] if found.start() or template.startswith("=") else found[0].lower()
            return found.string[: found.start()] + self.fill(template).replace("=", words) + found.string[found.end() :]

        return line

    def renamed(self, line: str) -> str:
        """A written line, with other people in it."""

        def other(mark: re.Match[str]) -> str:
            if not mark[1].startswith("NOMBRE"):
                return mark[0]
            first = "<given>" if mark[2].split()[0] in self.lists["given"] else "<surname>"
            return marked(mark[1], self.fill(first + " <surname>" * min(mark[2].count(" "), 2)))

        return MARK.sub(other, line)

    def notes(self, real: list[str], written: list[str], count: int) -> Iterator[str]:
        telling = [line for line in written if OPEN in line]
        shares = {
            partial(self.fill, "<line>"): 15,
            partial(self.fill, "<prose>"): 32,
            partial(self.fill, "<negative>"): 4,
            partial(self.fill, "<lookalike>"): 14,
            self.opened([line for line in real + written if len(line) < LONG_LINE]): 7,
            one_of(real): 16,
            one_of(written): 10,
            lambda: self.renamed(chance.choice(telling)): 2,
        }
        for _ in range(count):
            yield self.note(
                source() for source in chance.choices([*shares], [*shares.values()], k=chance.randint(2, 8))
            )

    def note(self, lines: Iterable[str]) -> str:
        text = ""
        for line in lines:
            line = re.sub(f"^({OPEN}\\w+{MIDDLE})?+(.)", lambda m: (m[1] or "") + m[2].upper(), line.strip())
            if chance.random() < 0.2:
                line = line.removesuffix(".")
            text += line + chance.choice(["\n", "\n", " " if line.endswith(".") else "\n", ". "[line.endswith(".") :]])
        return text


def world_cities() -> list[str]:
    return [place[2] for place in importlib.import_module("faker.providers.geo").Provider.land_coords]


def document(markup: str, case: Callable[[str], str] = str) -> Document:
    text, marks = "", []
    parts = MARK.split(markup)
    for before, label, words in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        text += case(before)
        marks.append((label, len(text), len(text + case(words))))
        text += case(words)
    doc = Document(text + case(parts[-1]))
    doc.entities = [doc.entity(label, [(start, end)]) for label, start, end in marks if start < end]
    return doc


def markup_of(doc: Document, rewrite: Callable[[str, str], str] = marked) -> str:
    text, reached = "", 0
    for entity in sorted(doc.entities, key=lambda entity: entity.start):
        text += doc.text[reached : entity.start] + rewrite(entity.label, entity.text)
        reached = entity.end
    return text + doc.text[reached:]


def real_lines(lang: str, data: Path) -> list[str]:
    if lang == "en":
        notes = english_notes(data / "en/notes")
        return [line for text in notes["aci"] + notes["mts"] for line in re.split(r"\n+|(?<=[a-z]{3}\.) +", text)]
    lines = [line for file in sorted(data.glob("es/nubes/train/*.txt")) for line in file.read_text().split("\n")]
    referrals = [json.loads(line)["text"] for line in (data / "es/cwlc/train.jsonl").read_text().split("\n")[:-1]]
    # NUBes has spaces around its punctuation.
    return [re.sub(r" (?=[,.:;)])|(?<=\() ", "", line) for line in lines] + [" ".join(r.split()) for r in referrals]


def written_lines(lang: str, grammar: Grammar) -> list[str]:
    def relabel(label: str, text: str) -> str:
        return marked(WARD_LABELS[label], text) if label in WARD_LABELS else text

    lines = (line for doc in written_notes(WARD / lang) for line in markup_of(doc, relabel).split("\n"))
    return [re.sub(BARE_YEAR, lambda year: marked("FECHAS", year[0]), grammar.real(line)) for line in lines]


def cases(data: Path, grammar: Grammar) -> list[Document]:
    """MEDDOCAN, with a label of their own for relatives' names, which are hidden where kinship stays."""
    documents, given = read_corpus(data / "es/meddocan/train"), set(map(fold, grammar.lists["given"]))
    for entity in (entity for doc in documents for entity in doc.labelled("FAMILIARES_SUJETO_ASISTENCIA")):
        if entity.text.istitle() and fold(entity.text.split()[0]) in given:
            entity.label = "NOMBRE_FAMILIAR"
    return documents


def rewritten(documents: list[Document], grammar: Grammar) -> Iterator[Document]:
    others = defaultdict(list)
    for entity in (entity for doc in documents for entity in doc.entities):
        others[entity.label, entity.text[0].isdigit()].append(entity.text)

    def rewrite(label: str, text: str) -> str:
        if label.startswith("NOMBRE"):
            first = "<given>" if fold(text.split()[0]) in given else "<surname>"
            text = grammar.fill(first + " <surname>" * text.count(" ")) if chance.random() < 0.7 else text
        elif label in REWRITTEN and not text[0].isdigit():
            generated = chance.random() < 0.3
            text = grammar.fill(f"<{REWRITTEN[label]}>") if generated else chance.choice(others[label, False])
        elif label.startswith(("ID_", "NUMERO")) or label == "TERRITORIO":
            text = re.sub(r"\d", lambda _: chance.choice(string.digits), text)
        return marked(label, text)

    given = set(map(fold, grammar.lists["given"]))
    for doc in documents * REWRITTEN_CASES:
        # The header's short fields are soon learned.
        lines = markup_of(doc, rewrite).split("\n")
        yield document("\n".join(line for line in lines if (OPEN in line and len(line) > 50) or chance.random() < 0.4))


def thinned(doc: Document, share: float) -> Document:
    """Only this share of the long sentences without an identifier stay, since they teach little for their cost."""
    tokens, kept = SEGMENT(doc.text), Document("")
    for start, end in pairwise([*(tokens.starts[first] for first, _ in tokens.sentences), len(doc.text)]):
        own = [entity for entity in doc.entities if start <= entity.start < end]
        if own or end - start < SHORT_SENTENCE or chance.random() < share:
            moved, kept.text = len(kept.text) - start, kept.text + doc.text[start:end]
            kept.entities += [kept.entity(e.label, [(e.start + moved, e.end + moved)]) for e in own]
    return kept


def write(path: Path, documents: Iterable[Document], share: float) -> None:
    """The model's spans stay within a sentence, so "Avda. Real" is taught in two pieces, which medner joins."""
    with path.open("w", encoding="utf-8") as file:
        for number, doc in enumerate(documents):
            tokens, pieces = SEGMENT(doc.text), []
            for entity in doc.entities:
                first, stop = tokens.covering(entity.start, entity.end)
                cuts = [i for i in range(first + 1, stop) if tokens.gaps[i] >= Gap.SENTENCE]
                for start, end in pairwise([first, *cuts, stop] if first < stop else []):
                    end -= end < stop and end - start > 1 and tokens.keys[end - 1] == "."
                    pieces.append(doc.entity(entity.label, [tokens.offsets(start, end)]))
            doc = thinned(Document(doc.text, entities=pieces), share)
            doc.id = str(number)
            doc.settle()
            file.write(to_json(doc) if doc.text else "")


def hint_lists(grammars: list[Grammar], texts: list[str]) -> dict[str, set[str]]:
    """What the model is told about a word. One that is on no list is more likely a name."""
    lists = {kind: {term for grammar in grammars for term in grammar.lists[kind]} for kind in grammars[0].lists}
    uses = Counter(fold(word) for text in texts for word in re.findall(r"\w+", MARK.sub(" ", text)) if word.islower())
    words = {word for word, count in uses.items() if count >= ORDINARY}
    words |= {fold(word) for grammar in grammars for term in grammar.terms for word in re.findall(r"\w+", term)}
    proper = {fold(name) for kind in ("given", "surname", "place") for name in lists[kind]}
    return lists | {"word": words, "word-or-name": words & proper}


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    Faker.seed(0)
    grammars = {lang: Grammar(lang, data / "terminologies/ine-names-places") for lang in NOTES}
    texts: list[str] = []
    for lang, grammar in grammars.items():
        real = grammar.usable(list(filter(str.strip, real_lines(lang, data))))
        written = list(filter(str.strip, written_lines(lang, grammar)))
        casings = chance.choices([str, str.upper, str.lower], [92, 3, 5], k=NOTES[lang])
        write(out / f"{lang}-ward.jsonl", map(document, grammar.notes(real, written, NOTES[lang]), casings), 0.6)
        texts += real + written
    documents = cases(data, grammars["es"])
    write(out / "meddocan.jsonl", documents, 1)
    write(out / "meddocan-rewritten.jsonl", rewritten(documents, grammars["es"]), 0.05)
    for kind, terms in hint_lists(list(grammars.values()), texts + [doc.text for doc in documents]).items():
        (out / kind).mkdir(exist_ok=True)
        (out / kind / "terms.tsv.gz").write_bytes(gzip.compress("\n".join(["term", *sorted(terms)]).encode()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
