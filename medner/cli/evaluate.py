"""`medner evaluate`"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from medner.cli import common
from medner.cli.corpus import AsJson, Skip
from medner.config import Config
from medner.document import Document
from medner.errors import MednerError
from medner.formats.corpus import READ_FORMATS, read_corpus, sound_readings
from medner.pipeline.assembly import assemble
from medner.reading.inputs import private_as
from medner.workbench.evaluation.figures import Rows, figures, line, rows_of, without_labels
from medner.workbench.evaluation.pairing import counterparts
from medner.workbench.evaluation.scores import FLAT, OVERLAP, STRICT, Scores, attribute_names, labels_of, score_each

app = typer.Typer()

_MORE = "More figures"


@app.command()
@common.pipeline_options
def evaluate(
    context: typer.Context,
    gold: Annotated[Path, typer.Option(help=f"The reference corpus, in {READ_FORMATS}.")],
    pred: Annotated[
        Path | None, typer.Option(help="The predictions. Default: run the pipeline on the reference's texts.")
    ] = None,
    per_label: Annotated[bool, typer.Option("--labels", help="Add a row for each label.")] = False,
    own_labels: Annotated[
        bool, typer.Option("--gold-labels-only", help="Leave out labels that the reference never uses.")
    ] = False,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW,...", help="Rename labels on both sides; OLD= drops one.")
    ] = None,
    skip: Skip = None,
    as_json: AsJson = False,
    overlap: Annotated[
        bool, typer.Option("--overlap", help="Also score spans that only overlap.", rich_help_panel=_MORE)
    ] = False,
    flat: Annotated[bool, typer.Option("--flat", help="Add seqeval's flat figures.", rich_help_panel=_MORE)] = False,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add 95% bootstrap intervals.", rich_help_panel=_MORE)
    ] = False,
    against: Annotated[
        Path | None, typer.Option(help="Another system's predictions, for a paired test.", rich_help_panel=_MORE)
    ] = None,
    against_model: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="Another model, for a paired test.", rich_help_panel=_MORE)
    ] = None,
    annotators: Annotated[
        bool, typer.Option("--agreement", help="--gold and --pred are two annotators' work.", rich_help_panel=_MORE)
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write every figure and error.", rich_help_panel=_MORE)
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the report.", rich_help_panel=_MORE)] = False,
) -> None:
    """Score entities, attributes, relations and codes against a reference."""
    _check_systems(pred, against, against_model, annotators)
    if report and report.exists() and not overwrite:
        raise MednerError(f"{report} already exists; choose another name, or add --overwrite")
    names, settings = _renaming(rename or []), common.settings(context)
    reference = read_corpus(gold, skip or ())
    found = _predictions(reference, pred, settings, skip or (), annotators)
    if annotators:
        reference = [doc for doc, other in zip(reference, found, strict=True) if other]
    systems = [list(filter(None, found))]
    if against or against_model:
        rival = replace(settings, model=(against_model,)) if against_model else settings
        systems.append(list(filter(None, _predictions(reference, against, rival, skip or (), False))))
    for documents in (reference, *systems):
        _relabel(documents, names)

    labels = labels_of(reference) if own_labels else None
    matchings = [name for name, asked in {STRICT: True, OVERLAP: overlap or annotators, FLAT: flat}.items() if asked]
    attributes = attribute_names([*reference, *systems[0]] if annotators else reference)
    computed = (STRICT, OVERLAP, FLAT) if report else matchings
    each, *other = (list(score_each(reference, system, labels, computed, attributes)) for system in systems)
    rows = figures(each, intervals or bool(report), *other)
    if annotators:
        rows = _with_agreement(rows, reference, systems[0], labels)
    _print(_asked(rows, matchings, intervals), per_label, as_json)
    if report:
        from medner.workbench.evaluation.mistakes import analyse
        from medner.workbench.evaluation.pages import save
        from medner.workbench.evaluation.report import ANNOTATORS, SYSTEM, report_page

        about = f"{pred or 'The pipeline'} against {gold}, on {len(reference):,} documents."
        about += f" The other system is {against or against_model}." if other else ""
        analysis = analyse(reference, systems[0], labels, attributes)
        with private_as([gold], report):
            save(report, report_page(rows, analysis, about, ANNOTATORS if annotators else SYSTEM))
        common.say(f"The report is in {report}. It quotes the texts.")


def _check_systems(pred: Path | None, against: Path | None, against_model: str | None, annotators: bool) -> None:
    if against and against_model:
        raise MednerError("give either --against or --against-model")
    if annotators and (not pred or against or against_model):
        raise MednerError("--agreement needs the second annotator's work as --pred, and no other system")


def _predictions(
    reference: list[Document], path: Path | None, settings: Config, skip: Sequence[str], shared_only: bool
) -> Sequence[Document | None]:
    """One for each reference. A missing one counts as finding nothing or, with `shared_only`, is None."""
    if path is None:
        return list(assemble(settings).pipe(reference))
    texts = {doc.id: doc.text for doc in reference if doc.id is not None}
    found = counterparts(reference, [reading.doc for reading in sound_readings(path, skip, texts)])
    if missing := found.count(None):
        outcome = "are left out" if shared_only else "count as finding nothing"
        common.say(f"{missing:,} of the reference's {len(found):,} documents are not in {path}, and {outcome}.")
    return (
        found if shared_only else [other or Document(d.text, d.id) for d, other in zip(reference, found, strict=True)]
    )


def _renaming(listed: Sequence[str]) -> dict[str, str]:
    pairs = [pair.partition("=") for pairs in listed for pair in pairs.split(",")]
    if not all(old.strip() and sign for old, sign, _ in pairs):
        raise MednerError("--rename takes OLD=NEW pairs with commas between, such as Chemical=CHEM,Disease=DISO")
    return {old.strip(): new.strip() for old, _, new in pairs}


def _relabel(documents: Sequence[Document], names: Mapping[str, str]) -> None:
    for doc in set(documents):
        for entity in doc.entities:
            entity.label = names.get(entity.label, entity.label)
        doc.entities = [entity for entity in doc.entities if entity.label]


def _with_agreement(rows: Rows, one: list[Document], other: list[Document], labels: set[str] | None) -> Rows:
    """The `concepts` rows treat one side as right, so the agreement on codes takes their place."""
    from medner.workbench.evaluation.agreement import agreement

    kappas = {f"agreement on {name}": found._asdict() for name, found in agreement(one, other, labels).items()}
    return {name: row for name, row in rows.items() if "concepts" not in name.partition("/")[0]} | kappas


def _asked(rows: Rows, matchings: Sequence[str], intervals: bool) -> Rows:
    """A report computes everything; what is printed does not depend on it."""
    unasked = tuple({OVERLAP, FLAT}.difference(matchings))
    hidden = () if intervals else ("precision_interval", "recall_interval", "f1_interval")
    return {
        name: {key: value for key, value in row.items() if key not in hidden}
        for name, row in rows.items()
        if not name.startswith(unasked)
    }


def _print(rows: Rows, per_label: bool, as_json: bool = False) -> None:
    rows = rows if per_label else without_labels(rows)
    common.emit(json.dumps(rows) + "\n" if as_json else "".join(line(name, row) for name, row in rows.items()))


def print_scores(scores: Scores, per_label: bool) -> None:
    _print(rows_of(scores), per_label)
