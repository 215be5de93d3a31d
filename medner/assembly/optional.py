"""The stages that are off by default, and are imported only when asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from medner.config import Config
from medner.errors import extra
from medner.pipeline import Inventory, Pipeline
from medner.stages.link import Link
from medner.stages.vote import vote
from medner.text.tokens import Tokens

if TYPE_CHECKING:
    from medner.stages.llm import LlmStage


def with_behaviour(pipeline: Pipeline) -> Pipeline:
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


def llm_stage(config: Config, segment: Callable[[str], Tokens], asks_context: bool) -> LlmStage:
    with extra("llm", "the LLM stage"):
        from medner.llm.extractor import Extractor
        from medner.llm.task import read_task
        from medner.stages.llm import LlmStage
    path = Path(config.llm)
    task = read_task(path).with_context() if asks_context else read_task(path)
    return LlmStage(Extractor(task, path.parent, config.llm_url, config.llm_model, segment))


def with_llm(pipeline: Pipeline, llm: LlmStage) -> Pipeline:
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
