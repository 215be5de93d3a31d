"""From a recipe to a model folder."""

import gc
import json
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import nn

from medner.config import configure
from medner.errors import MednerError
from medner.pipeline.assembly import assemble
from medner.pipeline.models import choose_device
from medner.recognition.neural.bundle import MANIFEST, finish_bundle
from medner.recognition.neural.features import Featurizer, Hints
from medner.recognition.neural.network import Network
from medner.recognition.neural.scheme import Scheme
from medner.recognition.neural.torch_engine import place
from medner.recognition.neural.weights import load_network, save_weights
from medner.rules.loading import load_segmenter
from medner.text.tokens import Segmenter
from medner.workbench.evaluation.scores import Scores, score
from medner.workbench.training.card import model_card
from medner.workbench.training.corpora import Corpus, load_corpus
from medner.workbench.training.examples import BatchMaker
from medner.workbench.training.loop import Steps, optimise, set_dropout
from medner.workbench.training.material import Material, gather
from medner.workbench.training.monitor import Monitor
from medner.workbench.training.objective import Guide, Objective
from medner.workbench.training.pretraining import MaskedWords, masked_batch
from medner.workbench.training.pruning import prune
from medner.workbench.training.recipe import Recipe, Source
from medner.workbench.training.schedule import Schedule
from medner.workbench.training.starting import starting_network
from medner.workbench.training.teaching import teach
from medner.workbench.training.variation import Swapper

WORK_FOLDER = "training"
_CLOSING_SECONDS = 15  # to write the model
_DEV_TOKENS_A_SECOND = {"cpu": 2_000, "cuda": 10_000}
_PRUNING_TOKENS = 40_000  # many for each weight that is refitted to them
_PRETRAINING_SHARE = 0.4  # of the time given, at most
_PRETRAINING_BATCHES = 3  # its batches are this many times larger, since only masked words teach


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    minutes: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    report: Callable[[str], None] = print,
) -> Scores | None:
    """Train, or resume from the checkpoint in `out`. Returns the int8 model's scores on the dev corpus.

    `minutes` is for the whole run, of which at least half goes to training.
    """
    began, device, segment = time.monotonic(), choose_device(device), load_segmenter(recipe.lang)
    material = gather(recipe, data, segment, report)
    recipe = material.recipe
    torch.manual_seed(recipe.seed)
    network, tokenizer = starting_network(recipe, material.scheme, material.count_words)
    set_dropout(network.spotter.encoder, recipe.dropout, device)
    place(network, device)
    work = _work_folder(out, recipe, material.corpora, overwrite)
    if material.teacher:
        teach(material.corpora, material.scheme, material.teacher, work, device, report)
    featurize = Featurizer(tokenizer, len(material.scheme.hints))
    steps = _steps(material, featurize, segment)
    if recipe.heads or recipe.feed_forward:
        sample = (batch.spans for batch in steps.sample(_PRUNING_TOKENS))
        prune(network.spotter, recipe.heads, recipe.feed_forward, sample)
    guide = Guide(load_network(material.teacher), network, device) if material.teacher else None
    objective = Objective(network, guide, imitate_states=bool(recipe.teacher)).to(device)
    monitor = Monitor(network, tokenizer, material.gazetteers.whole, recipe.thresholds, material.dev, device)

    report(f"Training on {sum(len(corpus.documents) for corpus in material.corpora):,} documents, on {device}.")
    gc.freeze()  # the corpora are millions of objects that each collection would walk
    try:
        if recipe.pretraining_passes:
            share = minutes and 60 * minutes * _PRETRAINING_SHARE
            _pretrain(network, material, segment, featurize, work, share, report)
        seconds = minutes and _seconds_left(60 * minutes, time.monotonic() - began, material.dev, device)
        settled, check = _settled(network, material.kept), monitor if material.dev else None
        optimise(objective, settled, recipe, steps, work / "checkpoint.pt", seconds, report, check)
    finally:
        gc.unfreeze()

    finished = work / "model"
    shipped = _write(network, recipe, steps, tokenizer, material.gazetteers.whole, finished)
    scores = _score(finished, recipe.lang, material.dev[0], device) if material.dev else None
    (finished / "README.md").write_text(model_card(recipe, material.corpora, shipped, scores), encoding="utf-8")
    for file in sorted(finished.iterdir(), key=lambda file: file.name == MANIFEST):
        file.replace(out / file.name)
    shutil.rmtree(work)  # it holds the corpus's text
    return scores


def _steps(material: Material, featurize: Featurizer, segment: Segmenter) -> Steps:
    recipe, corpora = material.recipe, material.corpora
    swap = Swapper(corpora, material.swaps, segment) if recipe.swapped else None
    make = BatchMaker(corpora, material.scheme, featurize, material.gazetteers, material.teacher, swap, recipe.swapped)
    return Steps(Schedule(corpora, recipe.batch_tokens, recipe.seed), make, recipe.seed)


def _seconds_left(given: float, spent: float, dev: list[Corpus], device: str) -> float:
    scoring = sum(map(len, dev[0].tokens)) / _DEV_TOKENS_A_SECOND[device] if dev else 0
    return max(given - spent - _CLOSING_SECONDS - scoring, given / 2)


def _settled(network: Network, kept: Scheme | None) -> list[nn.Module]:
    """The parts that know most of their job already."""
    scheme = network.scheme
    if kept and (scheme.values, scheme.relations) == (kept.values, kept.relations):
        return [network.spotter.encoder, network.relation_head]
    return [network.spotter.encoder]


def _pretrain(
    network: Network,
    material: Material,
    segment: Segmenter,
    featurize: Featurizer,
    work: Path,
    seconds: float | None,
    report: Callable[[str], None],
) -> None:
    recipe = material.recipe
    unlabelled = [load_corpus(Source([path], layers=[]), material.data, segment) for path in recipe.vocabulary_texts]
    texts = [
        replace(corpus, source=replace(corpus.source, passes=recipe.pretraining_passes))
        for corpus in material.corpora + unlabelled
    ]
    recipe = replace(
        recipe, learning_rate=recipe.pretraining_learning_rate, batch_tokens=_PRETRAINING_BATCHES * recipe.batch_tokens
    )
    steps = Steps(
        Schedule(texts, recipe.batch_tokens, recipe.seed), partial(masked_batch, texts, featurize), recipe.seed
    )
    objective = MaskedWords(network).to(network.spotter.encoder.device)
    optimise(objective, [network.spotter.encoder], recipe, steps, work / "pretraining.pt", seconds, report)


def _write(
    network: Network, recipe: Recipe, steps: Steps, tokenizer: Tokenizer, gazetteer: dict[str, Hints], folder: Path
) -> Scheme:
    """The model without its helper layers."""
    layers = {name: labels for name, labels in network.scheme.layers.items() if name not in recipe.helpers}
    scheme, encoder = replace(network.scheme, layers=layers), network.spotter.encoder
    samples = (batch.spans for batch in steps.sample())
    folder.mkdir(exist_ok=True)
    save_weights(network.with_scheme(scheme).to(encoder.device), folder, samples)
    settings = {key: value for key, value in encoder.config.to_dict().items() if not key.startswith("_")}
    finish_bundle(folder, recipe.lang, scheme, recipe.thresholds, settings, tokenizer, gazetteer)
    return scheme


def _score(folder: Path, lang: str, dev: Corpus, device: str) -> Scores:
    pipeline = assemble(configure(lang=lang, model=folder, device=device))
    return score(dev.documents, pipeline.pipe(dev.documents), dev.labels)


def _work_folder(out: Path, recipe: Recipe, corpora: list[Corpus], overwrite: bool) -> Path:
    """A checkpoint belongs to one recipe and one set of texts."""
    work, sizes = (
        out / WORK_FOLDER,
        [[len(doc.text), len(doc.entities)] for corpus in corpora for doc in corpus.documents],
    )
    plan, saved = json.dumps([asdict(replace(recipe, thresholds={})), sizes]), work / "plan.json"
    if saved.exists() and saved.read_text() == plan:
        return work
    if not overwrite and out.exists() and any(out.iterdir()):
        holds = (
            "a model"
            if (out / MANIFEST).exists()
            else "a run with other settings or data"
            if saved.exists()
            else "files"
        )
        raise MednerError(f"{out} already holds {holds}; choose another folder, or add --overwrite")
    if saved.exists():
        shutil.rmtree(work)
    work.mkdir(parents=True)
    saved.write_text(plan)
    return work
