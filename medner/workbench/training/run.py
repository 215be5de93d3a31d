"""From a recipe to a model folder."""

import gc
import json
import shutil
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import nn

from medner.config import configure
from medner.errors import MednerError
from medner.pipeline.assembly import assemble
from medner.pipeline.models import choose_device, open_bundle
from medner.recognition.neural.bundle import MANIFEST, finish_bundle
from medner.recognition.neural.features import Featurizer, Hints
from medner.recognition.neural.network import Network
from medner.recognition.neural.scheme import Scheme
from medner.recognition.neural.torch_engine import place
from medner.recognition.neural.weights import load_network, save_weights
from medner.rules.loading import load_segmenter
from medner.text.keys import TOKEN
from medner.workbench.evaluation.scores import Scores, score
from medner.workbench.training.card import model_card
from medner.workbench.training.corpora import Corpus, listed_terms, load_corpus, load_dev, plain_texts, rehearsal
from medner.workbench.training.examples import BatchMaker
from medner.workbench.training.gazetteer import mine_gazetteers
from medner.workbench.training.labelling import scheme_of, with_layers
from medner.workbench.training.loop import Steps, optimise, set_dropout
from medner.workbench.training.monitor import Monitor
from medner.workbench.training.objective import Guide, Objective
from medner.workbench.training.pretraining import MaskedWords, masked_batch
from medner.workbench.training.pruning import prune
from medner.workbench.training.recipe import Recipe, Source, located
from medner.workbench.training.schedule import Schedule
from medner.workbench.training.starting import starting_network
from medner.workbench.training.teaching import teach
from medner.workbench.training.variation import Swapper

WORK_FOLDER = "training"
_FEWEST_STEPS, _SMALLEST_BATCH = 40, 100
_CLOSING_SECONDS = 15  # to write the model
_DEV_TOKENS_A_SECOND = {"cpu": 2_000, "cuda": 10_000}
_QUANTISING_TOKENS = 8_000  # enough to show the ranges that int8 must cover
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
    corpora = [load_corpus(source, data, segment) for source in recipe.sources]
    dev = [load_dev(source, data, segment, report) for source in recipe.dev]
    kept = open_bundle(recipe.base, recipe.lang) if recipe.keep_labels else None
    recipe = with_layers(recipe, corpora, kept.scheme if kept else None)
    if kept:
        corpora.append(rehearsal(recipe.lang, corpora, segment))
    recipe = _with_enough_steps(recipe, corpora)
    lists = {
        Path(path).parent.name: listed_terms(located(path, data), column) for path, column in recipe.term_lists.items()
    }
    swaps = [
        (listed.label, term)
        for listed in recipe.swap_lists
        for term in listed_terms(located(listed.path, data), listed.column)
    ]
    gazetteers = mine_gazetteers(recipe, corpora, lists, kept)
    scheme = scheme_of(recipe, corpora, gazetteers.hints, kept.scheme if kept else None)
    teacher = None
    if recipe.teacher or recipe.swapped or any(source.taught for source in recipe.sources):
        teacher = open_bundle(recipe.teacher or recipe.base, recipe.lang)

    torch.manual_seed(recipe.seed)
    terms = [*chain(*lists.values()), *(term for _, term in swaps)]
    network, tokenizer = starting_network(recipe, scheme, partial(_count_words, recipe, corpora, terms, data))
    set_dropout(network.spotter.encoder, recipe.dropout, device)
    place(network, device)
    featurize = Featurizer(tokenizer, len(scheme.hints))
    work = _work_folder(out, recipe, corpora, overwrite)
    if teacher:
        teach(corpora, scheme, teacher, work, device, report)
    swap = Swapper(corpora, swaps, segment) if recipe.swapped else None
    make = BatchMaker(corpora, scheme, featurize, gazetteers, teacher, swap, recipe.swapped)
    steps = Steps(Schedule(corpora, recipe.batch_tokens, recipe.seed), make, recipe.seed)
    if recipe.heads or recipe.feed_forward:
        sample = steps.sample(1 + _PRUNING_TOKENS // recipe.batch_tokens)
        prune(network.spotter, recipe.heads, recipe.feed_forward, (batch.spans for batch in sample))
    guide = Guide(load_network(teacher), network, device) if teacher else None
    objective = Objective(network, guide, imitate_states=bool(recipe.teacher)).to(device)
    closing = _CLOSING_SECONDS + sum(map(len, dev[0].tokens if dev else ())) / _DEV_TOKENS_A_SECOND[device]

    def seconds_left() -> float | None:
        return minutes and max(60 * minutes - (time.monotonic() - began) - closing, 30 * minutes)

    report(f"Training on {sum(len(corpus.documents) for corpus in corpora):,} documents, on {device}.")
    if device == "cuda":
        torch.backends.cuda.matmul.fp32_precision = "tf32"
    gc.freeze()  # the corpora are millions of objects that each collection would walk
    try:
        if recipe.pretraining_passes:
            unlabelled = [load_corpus(Source([path], layers=[]), data, segment) for path in recipe.vocabulary_texts]
            seconds = minutes and 60 * minutes * _PRETRAINING_SHARE
            _pretrain(network, recipe, corpora + unlabelled, featurize, work, seconds, report)
        monitor = Monitor(network, tokenizer, gazetteers.whole, recipe.thresholds, dev, device)
        settled: list[nn.Module] = [network.spotter.encoder]
        if kept and (scheme.values, scheme.relations) == (kept.scheme.values, kept.scheme.relations):
            settled.append(network.linker)
        check = monitor if dev else None
        optimise(objective, settled, recipe, steps, work / "checkpoint.pt", seconds_left(), report, check)
    finally:
        gc.unfreeze()

    finished = work / "model"
    shipped = _write(network, recipe, steps, tokenizer, gazetteers.whole, finished)
    scores = _score(finished, recipe.lang, dev[0], device) if dev else None
    (finished / "README.md").write_text(model_card(recipe, corpora, shipped, scores), encoding="utf-8")
    for file in sorted(finished.iterdir(), key=lambda file: file.name == MANIFEST):
        file.replace(out / file.name)
    shutil.rmtree(work)  # it holds the corpus's text
    return scores


def _with_enough_steps(recipe: Recipe, corpora: list[Corpus]) -> Recipe:
    """A tiny corpus would fill only a few batches, too few to learn from, so it gets smaller ones."""
    tokens = sum(corpus.source.passes * sum(map(len, corpus.tokens)) for corpus in corpora)
    return replace(recipe, batch_tokens=min(recipe.batch_tokens, max(int(tokens / _FEWEST_STEPS), _SMALLEST_BATCH)))


def _pretrain(
    network: Network,
    recipe: Recipe,
    corpora: list[Corpus],
    featurize: Featurizer,
    work: Path,
    seconds: float | None,
    report: Callable[[str], None],
) -> None:
    texts = [replace(corpus, source=replace(corpus.source, passes=recipe.pretraining_passes)) for corpus in corpora]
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
    samples = (batch.spans for batch in steps.sample(1 + _QUANTISING_TOKENS // recipe.batch_tokens))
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


def _count_words(recipe: Recipe, corpora: list[Corpus], terms: list[str], data: Path) -> Counter[str]:
    """Words of the labelled texts count three times, since they train their embeddings most. Listed ones count once."""
    words = Counter(dict.fromkeys((word for term in terms for word in TOKEN.findall(term)), 1))
    for corpus in corpora:
        words.update(word for tokens in corpus.tokens for word in tokens.words * (3 if corpus.source.layers else 1))
    for path in recipe.vocabulary_texts:
        for text in plain_texts(located(path, data)):
            words.update(TOKEN.findall(text))
    return words
