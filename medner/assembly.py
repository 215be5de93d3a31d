"""Config -> stages. The only place that picks implementations."""

from __future__ import annotations

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from medner.config import NO_MODEL, Config
from medner.errors import MednerError, extra
from medner.grammar.files import LINKING, language_folder, languages, load_rules, load_segmenter, rules_fingerprint
from medner.grammar.patterns import PatternEngine
from medner.grammar.phrases import PhraseSet, keys_of
from medner.grammar.rules import ATTRIBUTE_OF, NO_ENTITY, UNMARKED, Cue, Heading, RuleBook
from medner.grammar.sections import SectionFinder
from medner.labels import CUE_LABELS, CUES, HAS, INCIDENTAL, SCHEME, UNLABELLED_TERM
from medner.linking.candidates import Retriever
from medner.linking.crossmaps import CrossMapper
from medner.linking.dense import DenseIndex, Encoder, GramEncoder
from medner.linking.guard import Guard
from medner.linking.linker import Linker
from medner.linking.ranking import CONTEXT
from medner.neural.bundle import Bundle, bundle_folder, shipped_models
from medner.neural.decoding import Engine, Recogniser
from medner.neural.scheme import Scheme
from medner.pipeline import Inventory, Pipeline, Stage
from medner.records.medications import Medications
from medner.resources import data_folder
from medner.stages.context import Context
from medner.stages.details import Details
from medner.stages.exceptions import Exceptions
from medner.stages.incidental import mark_incidental
from medner.stages.lexicon import TermMatches
from medner.stages.link import Link
from medner.stages.merge import merge
from medner.stages.model import ModelStage
from medner.stages.patterns import PatternMatches
from medner.stages.records import Records
from medner.stages.sections import Sections
from medner.stages.select import Select
from medner.stages.values import Values
from medner.stages.vote import vote
from medner.terminology.library import DEFAULT, open_lexicon
from medner.terminology.loose import Loosener
from medner.terminology.store import Store
from medner.text.borrowed import BorrowedSentences
from medner.text.files import Toml
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Segmenter, Tokens

if TYPE_CHECKING:
    from medner.stages.llm import LlmStage

# NAME, then optionally "@WEIGHT" and ":THEIRS=OURS,THEIRS=OURS".
_MODEL = re.compile(r"(?P<name>.+?)(?:@(?P<weight>\d*\.?\d+))?(?::(?P<labels>[\w-]+=[\w-]*(?:,[\w-]+=[\w-]*)*))?")
_GPU_CHARACTERS = 200_000
ENCODER, RANKER = "encoder.npy", "ranker.json"
# A ranker that accepts only a term that is spelt as the mention is, and has one meaning.
_EXACT_ONLY = {"weights": {"exact": 2, "sole": 2, "other_label": -9, CONTEXT: 0}, "threshold": 0.95}


def assemble(config: Config) -> Pipeline:
    """Rule files and lexicons are read first, so that a mistake in them shows before any model loads."""
    if config.llm and config.lang not in languages():
        return _llm_alone(config)
    own_rules = [Path(path) for path in config.rules]
    book = load_rules(config.lang, own_rules)
    stores = open_lexicons(config.lang, [*config.lexicons, DEFAULT])
    segment = _segmenter(config, load_segmenter(config.lang))
    llm = _llm(config, segment, asks_context=config.context == "model") if config.llm else None
    device = choose_device(config.device)
    names = [name for name in config.model if name != NO_MODEL]
    loaded = [_model(name, config.lang, device) for name in names]
    models = [stage for stage, _ in loaded]
    matchers = list(_term_matchers(stores, bool(models or llm)))
    known = frozenset().union(*(model.labels for model in models), llm.labels if llm else ())
    if llm:
        _extend_rules(book, {name: label.like for name, label in llm.extract.task.labels.items()})
    stages: list[Stage] = [
        *(stage for stage, _ in matchers),
        *rule_stages(book, config.context, known),
        Link(assemble_linker(config, stores)),
        *_selection(config),
        _records(book),
    ]
    labels = known.union(*(labels for _, labels in matchers))
    inventory = _inventory(book, labels, [scheme for _, scheme in loaded if scheme])
    at_once = _GPU_CHARACTERS if device == "cuda" else 0
    fingerprints = {
        **{f"model {name}": stage.fingerprint for name, stage in zip(names, models, strict=True)},
        **{f"lexicon {store.name}": store.meta["fingerprint"] for store in stores},
        "rules": rules_fingerprint(config.lang, own_rules),
    }
    derived = [stage for stage in stages if stage is mark_incidental or isinstance(stage, Values | Records)]
    order = book.parts["date_order"]
    pipeline = Pipeline(config, segment, models, stages, derived, inventory, fingerprints, at_once, order)
    if config.behaviour:
        pipeline = _with_behaviour(pipeline)
    return _with_llm(pipeline, llm) if llm else pipeline


def _with_behaviour(pipeline: Pipeline) -> Pipeline:
    from medner.behaviour.rules import Rules
    from medner.behaviour.triples import Parser
    from medner.stages.behaviour import OUTPUT, Behaviour, record_behaviour

    rules, parser = Rules(pipeline.config.lang), Parser(pipeline.config.behaviour, pipeline.config.lang)
    stages = [*pipeline.stages, record_behaviour]
    stages.insert(next(i for i, stage in enumerate(stages) if isinstance(stage, Link)) + 1, Behaviour(rules, parser))
    return replace(
        pipeline,
        stages=stages,
        derived=[*pipeline.derived, record_behaviour],
        inventory=pipeline.inventory.joined(OUTPUT),
        fingerprints={**pipeline.fingerprints, "behaviour rules": rules.fingerprint, "parser": parser.version},
    )


def _llm(config: Config, segment: Callable[[str], Tokens], asks_context: bool) -> LlmStage:
    with extra("llm", "the LLM stage"):
        from medner.llm.extractor import Extractor
        from medner.llm.task import read_task
        from medner.stages.llm import LlmStage
    path = Path(config.llm)
    task = read_task(path).with_context() if asks_context else read_task(path)
    return LlmStage(Extractor(task, path.parent, config.llm_url, config.llm_model, segment))


def _with_llm(pipeline: Pipeline, llm: LlmStage) -> Pipeline:
    from medner.stages.llm import leave_context_to_rules

    task, stages = llm.extract.task, list(pipeline.stages)
    if pipeline.config.context == "merged":
        stages.insert(stages.index(vote) + 1, leave_context_to_rules)
    asked = {name: frozenset(attribute.values) for name, attribute in task.attributes.items()}
    return replace(
        pipeline,
        models=[*pipeline.models, llm],
        stages=stages,
        inventory=pipeline.inventory.joined(Inventory(llm.labels, asked, frozenset(task.relations))),
        fingerprints={**pipeline.fingerprints, f"llm {pipeline.config.llm_model}": llm.extract.fingerprint},
        characters_at_once=2 * task.concurrency * task.window,
    )


def _extend_rules(book: RuleBook, likes: Mapping[str, str]) -> None:
    """A label of the user's own is negated, doubted and dated wherever the label that it is like would be."""
    if unknown := [like for like in likes.values() if like not in SCHEME]:
        raise MednerError(f"a label cannot be like {unknown[0]!r}; medner's labels are {', '.join(sorted(SCHEME))}")
    rules: list[Cue | Heading] = [*book.cues, *book.headings]
    for listed in [*book.lists.values(), *(rule.labels for rule in rules)]:
        listed += [label for label, like in likes.items() if label not in SCHEME and like in listed]


def _llm_alone(config: Config) -> Pipeline:
    """For a language without rules: the language model, the user's lexicons, and codes for exact terms only."""
    from medner.llm.windows import AnyLanguage

    if not re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]+)*", config.lang):
        raise MednerError("lang must be a language's code in lower case, such as de or ja")
    if config.rules or config.behaviour or config.context == "rules" or set(config.model) - {NO_MODEL}:
        raise MednerError(f"medner has no rules for {config.lang!r}, so it can use only the LLM and lexicons")
    segment = _segmenter(config, AnyLanguage(frozenset(), frozenset(), frozenset()))
    llm = _llm(config, segment, asks_context=True)
    loosen = Loosener({"ignored": [], "ordered": [], "same": {}, "rewrites": []})
    stores = [open_lexicon(name, config.lang, loosen) for name in dict.fromkeys(config.lexicons)]
    encode = GramEncoder(lambda: np.zeros((1, 1), np.int8))
    # A term that the model did not report has nobody to tell whether it is denied, so lexicons only give codes.
    linker = _linker(config, stores, Guard({"negators": [], "opposites": []}), encode, _EXACT_ONLY)
    derived: list[Stage] = [mark_incidental, Records(Medications(PhraseSet([], {}), PhraseSet([], {}), {}))]
    stages: list[Stage] = [vote, merge, derived[0], Link(linker), *_selection(config), derived[1]]
    fingerprints = {f"lexicon {store.name}": store.meta["fingerprint"] for store in stores}
    nothing = Inventory(frozenset(), {}, frozenset())
    return _with_llm(Pipeline(config, segment, [], stages, derived, nothing, fingerprints), llm)


def _selection(config: Config) -> list[Stage]:
    wanted = config.labels or config.nesting != "nested"
    return [Select(frozenset(config.labels), config.nesting == "nested")] if wanted else []


def rule_stages(book: RuleBook, policy: str, known: frozenset[str]) -> list[Stage]:
    """Everything between the recognisers and linking. `known` labels are the models' own."""
    engine = PatternEngine(book)
    finding = frozenset(r for r in book.patterns if r.finds and not (r.trust == "fallback" and r.label in known))
    return [
        PatternMatches(engine, finding),
        vote,
        merge,
        *([Exceptions(book, linking_rules(book.lang)[0])] if book.exemptions else []),
        Sections(SectionFinder(book)),
        Context(book, policy),
        mark_incidental,
        Values(book, engine),
        Details(frozenset(keys_of(["<dose_of>"], book.lists))),
    ]


def _records(book: RuleBook) -> Records:
    rules: list[Cue | Heading] = [*book.cues, *book.headings]
    meanings = {(rule.id, str(rule.marks)): rule.means for rule in rules if rule.means}
    return Records(Medications(PhraseSet(["<divided>"], book.lists), PhraseSet(["<as_needed>"], book.lists), meanings))


def _segmenter(config: Config, segment: Segmenter) -> Callable[[str], Tokens]:
    return segment if config.segmenter == "medner" else BorrowedSentences(segment, config.segmenter, config.lang)


def choose_device(wanted: str) -> str:
    if wanted == "cpu":
        return wanted
    # Importing torch takes seconds, so first look for a sign of a GPU.
    driver = Path("/proc/driver/nvidia").exists() or Path("/dev/dxg").exists() or shutil.which("nvidia-smi")
    if (driver or wanted == "cuda") and all(map(find_spec, ("torch", "transformers", "onnx"))):
        import torch

        if torch.cuda.is_available():
            return "cuda"
    if wanted == "cuda":
        raise MednerError("--device cuda needs an NVIDIA GPU and medner[torch] with a CUDA build of torch")
    return "cpu"


def open_bundle(name: str, lang: str) -> Bundle:
    if (folder := bundle_folder(name, lang)) is None:
        raise MednerError(f"there is no medner model {name!r}; the shipped ones are: {', '.join(shipped_models())}")
    return Bundle.open(folder)


def engine_for(bundle: Bundle, device: str) -> Engine:
    if device == "cpu":
        from medner.neural.onnx_engine import OnnxEngine

        return OnnxEngine(bundle)
    from medner.neural.torch_engine import TorchEngine
    from medner.neural.weights import load_network

    return TorchEngine(load_network(bundle), device)


def model_name(spec: str) -> str:
    """A `--model` value without its weight and label map."""
    return _parts(spec)["name"]


def _parts(spec: str) -> re.Match[str]:
    parts = _MODEL.fullmatch(spec)
    if parts is None or not float(parts["weight"] or 1):
        raise MednerError("a model is NAME, NAME@WEIGHT or NAME:THEIRS=OURS,..., with a weight above 0")
    return parts


def _model(spec: str, lang: str, device: str) -> tuple[ModelStage, Scheme | None]:
    parts = _parts(spec)
    name, weight = parts["name"], float(parts["weight"] or 1)
    on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not Path(name).parent.exists()
    if bundle_folder(name, lang) is None and (on_hub or (Path(name) / "config.json").exists()):
        with extra("torch", "a Hugging Face model"):
            from medner.neural.tagger import Tagger

        tagger = Tagger(name, dict(pair.split("=") for pair in (parts["labels"] or "").split(",") if pair), device)
        return ModelStage(tagger, tagger.labels, frozenset(), tagger.fingerprint, weight), None
    if parts["labels"]:
        raise MednerError("a label map is for Hugging Face models; relabel a medner model's entities with exceptions")
    bundle = open_bundle(name, lang)
    scheme = bundle.scheme
    recogniser = Recogniser(bundle, engine_for(bundle, device), bundle.folder.name)
    judged = frozenset(scheme.linked if "Assertion" in scheme.attributes else ())
    return ModelStage(recogniser, frozenset(scheme.labels), judged, bundle.fingerprint, weight), scheme


def linking_rules(lang: str) -> tuple[Loosener, Guard]:
    settings = Toml(language_folder(lang) / LINKING)
    return Loosener(settings["loose"]), Guard(settings["guard"])


def open_lexicons(lang: str, names: Sequence[str]) -> list[Store]:
    loosen, _ = linking_rules(lang)
    return [open_lexicon(name, lang, loosen) for name in dict.fromkeys(names)]


def assemble_linker(config: Config, stores: Sequence[Store], encoder: str | None = None) -> Linker:
    folder, (_, guard) = data_folder("lexicons") / config.lang, linking_rules(config.lang)
    encode: Encoder = GramEncoder.stored(folder / ENCODER)
    if encoder:
        with extra("torch", "a hub encoder"):
            from medner.linking.hub_encoder import HubEncoder
        encode = HubEncoder(encoder, choose_device(config.device))
    return _linker(config, stores, guard, encode, json.loads((folder / RANKER).read_bytes()))


def _linker(
    config: Config, stores: Sequence[Store], guard: Guard, encode: Encoder, ranker: Mapping[str, Any]
) -> Linker:
    retrievers = [Retriever(store, guard, DenseIndex(encode, store)) for store in stores if store.meta["kept"]["terms"]]
    return Linker(retrievers, ranker, CrossMapper(stores, config.systems))


def _term_matchers(stores: Sequence[Store], has_model: bool) -> Iterator[tuple[Stage, set[str]]]:
    """The user's own terms override the model. Beside a model, a mined lexicon offers only its most
    reliable terms, and an imported terminology only codes."""
    for store in stores:
        own = store.meta.get("recognise", False)
        if own or store.meta.get("mined") or not has_model:
            spellings = store.spellings(0.9, 5) if has_model and not own else store.spellings(0.4)
            if not own:
                spellings = {key: found for key, found in spellings.items() if all(item.label for item in found)}
            labels = {item.label or UNLABELLED_TERM for found in spellings.values() for item in found}
            yield TermMatches(store.name, PhraseMatcher(spellings), "override" if own else "fill"), labels


def _inventory(book: RuleBook, labels: frozenset[str], schemes: list[Scheme]) -> Inventory:
    values = defaultdict(set)
    for mark, name in ATTRIBUTE_OF.items():
        if mark not in UNMARKED and name != INCIDENTAL:
            values[name].add(mark)
    for name, value in (pair for scheme in schemes for pair in scheme.values):
        values[name].add(value)
    by_rules = {rule.label for rule in book.patterns} | {rule.becomes for rule in book.exemptions} - {NO_ENTITY}
    relations = {*HAS.values(), *(relation for _, relation in CUES.values())}
    return Inventory(
        labels | by_rules | CUE_LABELS,
        {name: frozenset(found) for name, found in values.items()},
        frozenset(relations.union(*(scheme.relations for scheme in schemes))),
    )
