"""Config -> stages. The only place that picks implementations."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from medner.coding.linking.guard import Guard
from medner.coding.stage import Coding
from medner.coding.terminology.library import DEFAULT, open_lexicon
from medner.coding.terminology.loose import Loosener
from medner.coding.terminology.store import Store
from medner.config import AUTO, NO_MODEL, Config
from medner.context.incidental import mark_incidental
from medner.context.sections import clear_headings
from medner.draft import Inventory, Step
from medner.errors import MednerError
from medner.facts.stage import Facts
from medner.facts.table import AnyTable
from medner.facts.tables import OPTIONAL_TABLES, TABLES
from medner.labels import CUE_LABELS, CUES, HAS, INCIDENTAL, SCHEME, UNLABELLED_TERM
from medner.pipeline.languages import by_language
from medner.pipeline.lexicons import assemble_linker, coders, exact_linker, open_lexicons, term_matchers
from medner.pipeline.models import choose_device, load_model
from medner.pipeline.optional import llm_stage, with_behaviour, with_llm
from medner.pipeline.own_stages import OwnStage
from medner.pipeline.runner import Pipeline
from medner.pipeline.selection import Select
from medner.pipeline.steps import rule_steps
from medner.recognition.merge import merge
from medner.recognition.model import ModelStage
from medner.recognition.neural.scheme import Scheme
from medner.recognition.terms import TermMatches
from medner.recognition.vote import vote
from medner.rules.loading import has_rules, languages, load_rules, load_segmenter, rules_fingerprint
from medner.rules.schema import ATTRIBUTE_OF, NO_ENTITY, UNMARKED, RuleBook
from medner.text.external_sentences import ExternalSentences
from medner.text.tokens import Segmenter, Tokens

if TYPE_CHECKING:
    from medner.recognition.llm.stage import LlmStage

_GPU_CHARACTERS = 200_000


def assemble(config: Config) -> Pipeline:
    if config.lang == AUTO:
        default_first = dict.fromkeys([Config.lang, *languages()])
        return by_language([assemble(replace(config, lang=lang)) for lang in default_first])
    if config.llm and not has_rules(config.lang):
        return _llm_alone(config)
    pipeline = _with_rules(config)
    _check_labels(pipeline)
    return pipeline


def _with_rules(config: Config) -> Pipeline:
    """Rule files and lexicons are read first, so that a mistake in them shows before any model loads."""
    shipped = config.lang in languages()
    own_rules = [Path(path) for path in config.rules]
    book = load_rules(config.lang, own_rules)
    own_stages = list(map(OwnStage, config.stages))
    stores = open_lexicons(config.lang, [*config.lexicons, DEFAULT] if shipped else config.lexicons)
    segment = _segmenter(config, load_segmenter(config.lang))
    llm = llm_stage(config, segment, asks_context=config.context == "model") if config.llm else None
    device = choose_device(config.device)
    models = _load_models(config, device)
    matchers = list(term_matchers(stores, bool(models.stages or llm)))

    known = models.labels | llm.labels if llm else models.labels
    labels = known.union(*(labels for _, labels in matchers), *(stage.labels for stage in own_stages))
    book.extend_labels(_own_labels(labels, matchers, llm))
    tables = _tables(config, own_stages)
    steps = [
        *(Step(f"terms of {stage.name}", stage) for stage, _ in matchers),
        *rule_steps(book, config.context, known, [Step(stage.name, stage) for stage in own_stages]),
        Step("coding", Coding(assemble_linker(config, stores), coders(book))),
        Step("facts", Facts(tables, book), derived=True),
        *_selection(config),
    ]
    if config.headings == "marked":
        steps = [step for step in steps if step.run is not clear_headings]
    pipeline = Pipeline(
        config,
        segment,
        models.stages,
        steps,
        tables,
        inventory=_inventory(book, labels, models.schemes),
        fingerprints={
            **models.fingerprints,
            **_fingerprints_of(stores),
            **{f"stage {stage.name}": stage.fingerprint for stage in own_stages},
            "rules": rules_fingerprint(config.lang, own_rules),
        },
        characters_at_once=_GPU_CHARACTERS if device == "cuda" else 0,
        date_order=book.parts["date_order"],
    )
    if config.behaviour:
        pipeline = with_behaviour(pipeline)
    return with_llm(pipeline, llm) if llm else pipeline


class _Models(NamedTuple):
    stages: list[ModelStage]
    schemes: list[Scheme]  # a Hugging Face tagger has none
    labels: frozenset[str]
    fingerprints: dict[str, str]


def _load_models(config: Config, device: str) -> _Models:
    """A language of the user's own has no default model."""
    absent = {NO_MODEL} if config.lang in languages() else {NO_MODEL, DEFAULT}
    names = [name for name in config.model if name not in absent]
    loaded = [load_model(name, config.lang, device) for name in names]
    stages = [stage for stage, _ in loaded]
    return _Models(
        stages,
        [scheme for _, scheme in loaded if scheme],
        frozenset().union(*(stage.labels for stage in stages)),
        {f"model {name}": stage.fingerprint for name, stage in zip(names, stages, strict=True)},
    )


def _own_labels(
    labels: frozenset[str], matchers: list[tuple[TermMatches, set[str]]], llm: LlmStage | None
) -> dict[str, str]:
    """Each of the user's own labels, with the label whose context rules it follows: DISO, unless a task says."""
    own = set(labels - SCHEME)
    if any(stage.trust == "override" and UNLABELLED_TERM in found for stage, found in matchers):
        own.add(UNLABELLED_TERM)
    asked = llm.extract.task.labels if llm else {}
    return dict.fromkeys(sorted(own), "DISO") | {name: asked[name].like for name in asked if name not in SCHEME}


def _tables(config: Config, own_stages: list[OwnStage]) -> list[AnyTable]:
    optional = [table for table in OPTIONAL_TABLES if getattr(config, table.name)]
    return [*TABLES, *optional, *(table for stage in own_stages for table in stage.tables)]


def _fingerprints_of(stores: list[Store]) -> dict[str, str]:
    return {f"lexicon {store.name}": store.meta["fingerprint"] for store in stores}


def _check_labels(pipeline: Pipeline) -> None:
    """A user's stage may add labels that it does not declare."""
    known = pipeline.inventory.labels | SCHEME
    unknown = [label for label in pipeline.config.labels if label not in known]
    if unknown and not pipeline.config.stages:
        raise MednerError(f"there is no label {unknown[0]!r}; the labels are {', '.join(sorted(known))}")


def _llm_alone(config: Config) -> Pipeline:
    """For a language without rules: the language model, the user's lexicons, and codes for exact terms only."""
    from medner.recognition.llm.windows import AnyLanguage

    if not re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]+)*", config.lang):
        raise MednerError("lang must be a language's code in lower case, such as de or ja")
    if config.rules or config.stages or config.behaviour or config.context == "rules" or set(config.model) - {NO_MODEL}:
        raise MednerError(f"medner has no rules for {config.lang!r}, so it can use only the LLM and lexicons")
    segment = _segmenter(config, AnyLanguage(frozenset(), frozenset(), frozenset()))
    llm = llm_stage(config, segment, asks_context=True)
    loosen = Loosener({"ignored": [], "ordered": [], "same": {}, "rewrites": []})
    stores = [open_lexicon(name, config.lang, loosen) for name in dict.fromkeys(config.lexicons)]
    # A term that the model did not report has nobody to tell whether it is denied, so lexicons only give codes.
    linker = exact_linker(config, stores, Guard({"negators": [], "opposites": []}))
    steps = [
        Step("vote", vote),
        Step("merge", merge),
        Step("incidental", mark_incidental, derived=True),
        Step("coding", Coding(linker)),
        Step("facts", Facts(TABLES, RuleBook(config.lang)), derived=True),
        *_selection(config),
    ]
    nothing = Inventory(frozenset(), {}, frozenset())
    return with_llm(Pipeline(config, segment, [], steps, TABLES, nothing, _fingerprints_of(stores)), llm)


def _selection(config: Config) -> list[Step]:
    wanted = config.labels or config.nesting != "nested"
    return [Step("selection", Select(frozenset(config.labels), config.nesting == "nested"))] if wanted else []


def _segmenter(config: Config, segment: Segmenter) -> Callable[[str], Tokens]:
    return segment if config.segmenter == "medner" else ExternalSentences(segment, config.segmenter, config.lang)


def _inventory(book: RuleBook, labels: frozenset[str], schemes: list[Scheme]) -> Inventory:
    values = defaultdict(set)
    for mark, name in ATTRIBUTE_OF.items():
        if mark not in UNMARKED and name != INCIDENTAL:
            values[name].add(mark)
    for name, value in (pair for scheme in schemes for pair in scheme.values):
        values[name].add(value)
    by_rules = {rule.label for rule in book.patterns} | {rule.becomes for rule in book.exceptions} - {NO_ENTITY}
    relations = {*HAS.values(), *(relation for _, relation in CUES.values())}
    return Inventory(
        labels | by_rules | CUE_LABELS,
        {name: frozenset(found) for name, found in values.items()},
        frozenset(relations.union(*(scheme.relations for scheme in schemes))),
    )
