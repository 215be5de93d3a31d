"""From a recipe to a model folder."""

import gc
import json
import shutil
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch

from medner.assembly import assemble, choose_device, open_bundle
from medner.config import Config
from medner.errors import MednerError
from medner.evaluation.scores import Scores, score
from medner.formats.json import read_json, to_json
from medner.grammar.files import load_segmenter
from medner.labels import SYMPTOM
from medner.neural.bundle import MANIFEST, finish_bundle
from medner.neural.features import Featurizer
from medner.neural.weights import save_weights
from medner.text.files import writing_whole
from medner.text.keys import TOKEN
from medner.training.card import model_card
from medner.training.corpora import Corpus, listed_terms, load_corpus, plain_texts, scheme_of
from medner.training.examples import ExampleMaker, plan_batches
from medner.training.gazetteer import mine_gazetteers
from medner.training.loop import optimise
from medner.training.recipe import Recipe
from medner.training.starting import starting_network
from medner.training.teaching import Teacher

WORK_FOLDER = "training"


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    minutes: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    report: Callable[[str], None] = print,
) -> Scores | None:
    """Train, or resume from the checkpoint in `out`. Returns the int8 model's scores on the dev corpus."""
    device, segment = choose_device(device), load_segmenter(recipe.lang)
    corpora = [load_corpus(source, data, segment) for source in recipe.sources]
    recipe = _with_symptom_layer(recipe, corpora)
    dev = [doc for source in recipe.dev for doc in load_corpus(source, data, segment).documents]
    lists = {Path(path).parent.name: listed_terms(data / path, column) for path, column in recipe.term_lists.items()}
    gazetteers = mine_gazetteers(recipe, corpora, lists)
    scheme = scheme_of(recipe, corpora, gazetteers.hints)
    work = _work_folder(out, recipe, corpora, overwrite)
    _teach(recipe, corpora, work, device, report)

    torch.manual_seed(recipe.seed)
    network, tokenizer = starting_network(recipe, scheme, partial(_count_words, recipe, corpora, data))
    make = ExampleMaker(recipe, scheme, Featurizer(tokenizer, len(scheme.hints)), gazetteers)
    batches = plan_batches(recipe, corpora)
    report(f"Training on {sum(len(corpus.documents) for corpus in corpora):,} documents, on {device}.")
    gc.freeze()  # the corpora are millions of objects that each collection would walk
    optimise(network.to(device), recipe, batches, make, work / "checkpoint.pt", minutes, report)
    gc.unfreeze()

    shipped = replace(
        scheme, layers={name: labels for name, labels in scheme.layers.items() if name not in recipe.helpers}
    )
    finished = work / "model"
    finished.mkdir(exist_ok=True)
    save_weights(network.cpu().with_scheme(shipped), finished)
    encoder = {key: value for key, value in network.spotter.encoder.config.to_dict().items() if not key.startswith("_")}
    finish_bundle(finished, recipe.lang, shipped, recipe.thresholds, encoder, tokenizer, gazetteers.whole)
    pipeline = assemble(Config(recipe.lang, (str(finished),), device="cpu"))
    scores = score(dev, pipeline.pipe(dev), labels=set(shipped.layers["main"])) if dev else None
    (finished / "README.md").write_text(model_card(recipe, corpora, shipped, scores), encoding="utf-8")
    for file in sorted(finished.iterdir(), key=lambda file: file.name == MANIFEST):
        file.replace(out / file.name)
    shutil.rmtree(work)  # it holds the corpus's text
    return scores


def _with_symptom_layer(recipe: Recipe, corpora: list[Corpus]) -> Recipe:
    """A corpus made from medner's own output has symptoms on the same words as other entities."""
    if recipe.layers or not any(doc.labelled(SYMPTOM) for corpus in corpora for doc in corpus.documents):
        return recipe
    for corpus in corpora:
        corpus.source = replace(corpus.source, layers=[*corpus.source.layers, "symptom"])
    return replace(recipe, layers={"symptom": [SYMPTOM]}, sources=[corpus.source for corpus in corpora])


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


def _teach(recipe: Recipe, corpora: list[Corpus], work: Path, device: str, report: Callable[[str], None]) -> None:
    """The teacher's labels are kept, so that a resumed run does not make them again."""
    for number, corpus in enumerate(corpora):
        if not corpus.source.taught:
            continue
        saved = work / f"taught-{number}.jsonl"
        if not saved.exists():
            report(f"The teacher is labelling {corpus.source.paths[0]}.")
            teacher = partial(Teacher(open_bundle(recipe.base, recipe.lang), device), source=corpus.source)
            with ThreadPoolExecutor(torch.get_num_threads()) as pool, writing_whole(saved, work / "partial") as stream:
                stream.writelines(to_json(doc).encode() for doc in pool.map(teacher, corpus.documents, corpus.tokens))
        corpus.documents = read_json(saved)


def _count_words(recipe: Recipe, corpora: list[Corpus], data: Path) -> Counter[str]:
    """Words of the labelled texts count three times, since only they get their embeddings trained."""
    words = Counter(word for corpus in corpora for tokens in corpus.tokens for word in tokens.words * 3)
    for path in recipe.vocabulary_texts:
        for text in plain_texts(data / path):
            words.update(TOKEN.findall(text))
    return words
