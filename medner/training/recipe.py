"""A recipe: everything that decides what a training run produces."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from medner.errors import MednerError
from medner.text.files import Toml

MAIN = "main"


@dataclass(frozen=True)
class Source:
    """A corpus, and what it can teach. Several `paths` are layers of annotation over the same texts."""

    paths: list[str]
    passes: float = 10
    layers: list[str] = field(default_factory=lambda: [MAIN])  # those that its annotators marked in full
    skip: list[str] = field(default_factory=list)  # names of files to leave out
    ignore: list[str] = field(default_factory=list)  # labels to leave out
    rename: dict[str, str] = field(default_factory=dict)
    attributes: bool = True
    relations: bool = True
    nested: bool = True  # False: it leaves inner entities unmarked, so they are not taught as wrong
    taught: bool = False  # the base model, as teacher, fills in the layers that it lacks
    scopes: dict[str, str] = field(default_factory=dict)  # cue label -> the Assertion of what is in its scope


@dataclass(frozen=True)
class Recipe:
    sources: list[Source]
    dev: list[Source]
    base: str
    lang: str = "es"
    keep_layers: list[int] | None = None  # of the base's encoder; all by default
    layers: dict[str, list[str]] = field(default_factory=dict)  # labels outside the main layer
    helpers: list[str] = field(default_factory=list)  # layers that teach the encoder and are never output
    term_lists: dict[str, str] = field(default_factory=dict)  # path -> the column that holds terms
    vocabulary_texts: list[str] = field(default_factory=list)
    whole_words: int = 4000
    learning_rate: float = 1.5e-4
    head_learning_rate: float = 1e-3
    batch_tokens: int = 640
    dropout: float = 0.1
    thresholds: dict[str, float] = field(default_factory=dict)
    seed: int = 0


def read_recipe(path: Path) -> Recipe:
    settings = Toml(path)
    try:
        sources = [Source(**source) for source in settings.pop("source", [])]
        dev = [Source(**source) for source in settings.pop("dev", [])]
        return Recipe(sources, dev, **settings)
    except TypeError as error:
        raise MednerError(f"{path} is not a training recipe: {error}") from None
