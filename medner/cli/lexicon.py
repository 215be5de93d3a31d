"""`medner lexicon ...` and `medner link`"""

import io
import json
import re
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from medner.api import load_linker
from medner.cli import common
from medner.cli.corpus import Skip
from medner.coding.terminology.building import Metadata, write_store
from medner.coding.terminology.library import DEFAULT, SUFFIX, added_path, named_lexicons
from medner.coding.terminology.mining import mine_terms
from medner.coding.terminology.store import Store
from medner.config import configure
from medner.document import Document
from medner.errors import MednerError
from medner.formats.corpus import read_corpus, scan_corpus
from medner.pipeline.lexicons import linking_rules, open_lexicons
from medner.rules.loading import language_folder

app = typer.Typer(help="Add, inspect and remove lexicons.", no_args_is_help=True)

Name = Annotated[str | None, typer.Option(help="What to call it. Default: the source's name.")]
Out = Annotated[
    Path | None, typer.Option(help=f"Write the store to this {SUFFIX} file instead of medner's own folder.")
]


@app.command()
def add(
    sources: Annotated[
        list[str], typer.Argument(help="Files, folders or zips as distributed; or hpo, doid or mondo to download.")
    ],
    name: Name = None,
    system: Annotated[str | None, typer.Option(help="The code system of a plain table without that column.")] = None,
    label: Annotated[str, typer.Option(help="The label of a plain table without that column.")] = "",
    recognise: Annotated[
        bool, typer.Option("--recognise", help="Mark its terms in text, besides coding what the model finds.")
    ] = False,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Download from here instead of the publishers.")
    ] = None,
    out: Out = None,
    lang: common.Lang = None,
) -> None:
    """Import UMLS, SNOMED CT, OMOP, MedLexSp, OBO, SSSOM, DrugBank or a plain table."""
    from medner.coding.terminology.downloads import OPEN_TERMINOLOGIES, download
    from medner.coding.terminology.importers import read_terminology

    lang = configure(lang=lang).lang
    path = _destination(sources[0], name, out)
    with tempfile.TemporaryDirectory() as folder:
        paths = [
            download(source, lang, Path(folder), mirror, common.say)
            if source in OPEN_TERMINOLOGIES and not Path(source).exists()
            else Path(source)
            for source in sources
        ]
        try:
            kind, rows = read_terminology(paths, lang, system, label)
            meta = write_store(path, rows, linking_rules(lang)[0], source=kind, recognise=recognise)
        except MednerError as error:
            raise MednerError(f"cannot import {', '.join(sources)}: {error}") from None
    _report(path, meta, out)


@app.command()
def mine(
    corpus: Annotated[Path, typer.Argument(help="A corpus whose entities have codes, in BRAT or JSON.")],
    name: Name = None,
    out: Out = None,
    skip: Skip = None,
    skip_faulty: Annotated[
        bool, typer.Option("--skip-faulty", help="Leave out each document that has a fault, instead of stopping.")
    ] = False,
    lang: common.Lang = None,
) -> None:
    """Make a lexicon of a corpus's coded mentions. It holds their words, so it is as private as the corpus."""
    path, loosen = _destination(str(corpus), name, out), linking_rules(configure(lang=lang).lang)[0]
    documents = _sound_documents(corpus, skip or []) if skip_faulty else read_corpus(corpus, skip or ())
    _report(path, write_store(path, mine_terms(documents), loosen, source="corpus", mined=True), out)


def _sound_documents(corpus: Path, skip: list[str]) -> list[Document]:
    readings = list(scan_corpus(corpus, skip))
    if faulty := sum(bool(reading.faults) for reading in readings):
        common.say(f"Left out {faulty:,} of {len(readings):,} documents; `medner corpus check` lists their faults.")
    return [reading.doc for reading in readings if not reading.faults]


def _destination(source: str, name: str | None, out: Path | None) -> Path:
    if out and out.suffix != SUFFIX:
        raise MednerError(f"--out must name a {SUFFIX} file")
    return out or added_path(name or re.sub(r"\W+", "-", Path(source).resolve().name.partition(".")[0]).lower())


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "nothing"


def _report(path: Path, meta: Metadata, out: Path | None) -> None:
    common.emit(f"Read {meta['source']}.\nKept: {_counts(meta['kept'])}.\nDropped: {_counts(meta['dropped'])}.\n")
    common.emit(f"Use it with --lexicon {out or path.stem}\n")


@app.command("list")
def list_lexicons(lang: common.Lang = None) -> None:
    """The shipped and added lexicons."""
    for name, path in named_lexicons(language_folder(configure(lang=lang).lang).name).items():
        meta = Store.open(path).meta
        common.emit(f"{name}\t{meta['source']}\t{', '.join(meta['systems'][:6])}\t{_counts(meta['kept'])}\n")


def _all(lexicons: list[str] | None, lang: str | None) -> list[str]:
    return lexicons or list(named_lexicons(configure(lang=lang).lang))


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="A term, or something like one.")],
    top: Annotated[int, typer.Option(min=1)] = 10,
    lexicons: common.Lexicons = None,
    lang: common.Lang = None,
) -> None:
    """The concepts nearest to a term, in every lexicon or in those named."""
    for concept in load_linker(lang, _all(lexicons, lang))(common.argument_text(text), top=top).concepts:
        common.emit(f"{concept.score:.2f}\t{concept.system}\t{concept.code}\t{concept.name}\n")


@app.command()
def show(
    code: Annotated[str, typer.Argument(help="A concept's code.")],
    lexicons: common.Lexicons = None,
    lang: common.Lang = None,
) -> None:
    """A concept's name, terms, parents and cross-maps."""
    stores = open_lexicons(configure(lang=lang).lang, _all(lexicons, lang))
    found = [(store, hits) for store in stores if (hits := store.with_code(code))]
    if not found:
        raise MednerError(f"no lexicon has the code {code}")
    for store, hits in found:
        for system, first in {hit.system: hit for hit in hits}.items():
            facts = {
                "lexicon": [store.name],
                "groups": sorted({label for hit in hits for label in hit.labels.split()}),
                "type": [first.type] if first.type else [],
                "terms": sorted({hit.term for hit in hits if hit.system == system}),
                "parents": store.parents(system, code),
                "maps to": sorted({" ".join(target) for other in stores for target in other.maps(system, code)}),
            }
            common.emit(
                f"{system} {code} {first.name}\n" + "".join(f"  {k}: {' | '.join(v)}\n" for k, v in facts.items() if v)
            )


@app.command()
def remove(name: Annotated[str, typer.Argument(help="An added lexicon.")]) -> None:
    """Delete an added lexicon's store. The files that it came from stay."""
    if name == DEFAULT or not added_path(name).exists():
        raise MednerError(f"there is no added lexicon named {name}")
    added_path(name).unlink()
    common.say(f"Removed {name}.")


def link(
    label: Annotated[str | None, typer.Option(help="The mentions' label, such as DISO, if known.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to give.")] = 5,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="A hub encoder, in place of the shipped one.")
    ] = None,
    lang: common.Lang = None,
    lexicons: common.Lexicons = None,
    systems: common.Systems = None,
    config: common.ConfigFile = None,
) -> None:
    """Code the mentions on standard input, one a line. Each gives a line of JSON with its candidates, best first."""
    linker = load_linker(lang, lexicons, systems=systems, encoder=encoder, config=config)
    lines = io.StringIO(common.argument_text("-"), newline=None)
    for found in linker.pipe((line.removesuffix("\n") for line in lines), label, top):
        common.emit(json.dumps(found.to_dict(), ensure_ascii=False) + "\n")
