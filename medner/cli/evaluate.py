"""`medner evaluate`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from medner.api import load
from medner.cli import common
from medner.evaluation.scores import Scores, paired, score
from medner.formats.corpus import read_corpus

app = typer.Typer()


@app.command()
def evaluate(
    gold: Annotated[Path, typer.Option(help="The reference corpus, in BRAT or JSON.")],
    pred: Annotated[
        Path | None, typer.Option(help="The predictions. Default: run the pipeline on the reference's texts.")
    ] = None,
    per_label: Annotated[bool, typer.Option("--labels", help="Add a row for each label.")] = False,
    own_labels: Annotated[
        bool, typer.Option("--gold-labels-only", help="Leave out labels that the reference never uses.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    lang: common.Lang = None,
    model: common.Model = None,
    lexicons: common.Lexicons = None,
    rules: common.Rules = None,
    device: common.Device = None,
    config: common.ConfigFile = None,
) -> None:
    """Score entities, attributes, relations and codes against a reference, strictly."""
    reference = read_corpus(gold)
    predicted = (
        paired(reference, read_corpus(pred))
        if pred
        else list(load(lang, model, lexicons, device, rules=rules, config=config).pipe(reference))
    )
    scores = score(
        reference, predicted, {entity.label for doc in reference for entity in doc.entities} if own_labels else None
    )
    if as_json:
        rows = {
            name: {"precision": t.precision, "recall": t.recall, "f1": t.f1, "support": t.gold}
            for name, t in scores.items()
        }
        common.emit(json.dumps({name: row for name, row in rows.items() if per_label or "/" not in name}) + "\n")
    else:
        print_scores(scores, per_label)


def print_scores(scores: Scores, per_label: bool) -> None:
    for name, tally in scores.items():
        if per_label or "/" not in name:
            common.emit(f"{name:40} P {tally.precision:.3f}  R {tally.recall:.3f}  F1 {tally.f1:.3f}  n {tally.gold}\n")
