"""`medner train` and `medner evaluate`"""

import json
import signal
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from medner.api import load
from medner.cli import common
from medner.config import configure
from medner.errors import MednerError, extra
from medner.evaluation.scores import Scores, paired, score
from medner.formats.corpus import read_corpus
from medner.training.recipe import Recipe, Source, read_recipe


def train(
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    corpus: Annotated[Path | None, typer.Option("--train", help="The training corpus, in BRAT or JSON.")] = None,
    dev: Annotated[Path | None, typer.Option(help="A corpus to score the finished model on.")] = None,
    base: Annotated[
        str | None, typer.Option(help="A medner model or a hub encoder to start from. Default: the shipped model.")
    ] = None,
    passes: Annotated[float, typer.Option(min=0.01, help="How many times to go through the corpus.")] = 15,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="End the schedule after this much training.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A recipe with several corpora, instead of --train.")] = None,
    data: Annotated[Path, typer.Option(help="The folder that a recipe's paths start from.")] = Path(),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model or another run in --out.")] = False,
    lang: common.Lang = None,
    device: common.Device = None,
    config: common.ConfigFile = None,
) -> None:
    """Train a model. Stop it whenever you like: the same command resumes."""
    settings = configure(config, lang=lang, device=device)
    if recipe and not corpus:
        plan = read_recipe(recipe)
    elif corpus and not recipe:
        plan = Recipe([Source([str(corpus)], passes)], [Source([str(dev)])] if dev else [], "default", settings.lang)
    else:
        raise MednerError("give either --train or --recipe")
    with extra("torch", "training"):
        from transformers.utils import logging

        from medner.training import run
    logging.set_verbosity_error()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scores = run.train(
        replace(plan, base=base or plan.base), data, out, minutes, settings.device, overwrite, common.say
    )
    _print(scores or {}, per_label=False)
    common.say(f"The model is in {out}; use it with --model {out}.")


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
        _print(scores, per_label)


def _print(scores: Scores, per_label: bool) -> None:
    for name, tally in scores.items():
        if per_label or "/" not in name:
            common.emit(f"{name:40} P {tally.precision:.3f}  R {tally.recall:.3f}  F1 {tally.f1:.3f}  n {tally.gold}\n")
