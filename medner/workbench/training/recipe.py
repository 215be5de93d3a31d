"""A recipe: everything that decides what a training run produces."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from medner.disk import Toml
from medner.validation import checked

MAIN = "main"
NEW = "new"  # with `keep_labels`, the layer of the labels that the base lacks


@dataclass(frozen=True)
class Source:
    """A corpus, and what it can teach. Several `paths` are layers of annotation over the same texts."""

    paths: list[str]
    passes: float = 10
    layers: list[str] = field(default_factory=lambda: [MAIN])  # those that its annotators marked in full
    skip: list[str] = field(default_factory=list)  # names of files to leave out
    ignore: list[str] = field(default_factory=list)  # labels to leave out
    rename: dict[str, str] = field(default_factory=dict)
    only: list[str] = field(default_factory=list)  # the labels to keep, once renamed; all by default
    attributes: bool = True
    relations: bool = True
    nested: bool = True  # False: it leaves inner entities unmarked, so they are not taught as wrong
    taught: bool = False  # the teacher and the rules fill in the entities and attributes that it lacks
    corrects: bool = False  # its `only` labels have other guidelines, so the teacher's boundaries are kept
    partly_marked: list[str] = field(default_factory=list)  # of those, where the teacher's sure words also stand
    scopes: dict[str, str] = field(default_factory=dict)  # cue label -> the Assertion of what is in its scope


@dataclass(frozen=True)
class SwapList:
    """A column of a gzipped table, whose terms may be swapped in for mentions with this label."""

    path: str
    column: str
    label: str


@dataclass(frozen=True)
class Recipe:
    sources: list[Source]
    dev: list[Source]  # each is scored as training goes, and the first at the end
    base: str
    lang: str = "es"
    teacher: str | None = None  # a medner model to imitate; the base, if any source is taught
    keep_labels: bool = False  # go on finding what the base finds, beside what the sources mark
    keep_layers: list[int] | None = None  # of the base's encoder; all by default
    heads: int | None = None  # how many of each layer's attention heads to keep; all by default
    feed_forward: int | None = None  # how many of each layer's feed-forward units to keep; all by default
    layers: dict[str, list[str]] = field(default_factory=dict)  # labels outside the main layer
    helpers: list[str] = field(default_factory=list)  # layers that teach the encoder and are never output
    term_lists: dict[str, str] = field(default_factory=dict)  # path -> the column that holds terms
    list_mentions: bool = True  # False: the model's gazetteer holds the `term_lists` alone, and no training text
    vocabulary_texts: list[str] = field(default_factory=list)
    whole_words: int = 4000
    pretraining_passes: float = 0  # of guessing masked words, over the sources and `vocabulary_texts`
    pretraining_learning_rate: float = 1e-4
    swapped: float = 0  # the share of windows in which mentions are swapped for others, for the teacher to label
    swap_lists: list[SwapList] = field(default_factory=list)
    learning_rate: float = 1.5e-4
    head_learning_rate: float = 1e-3
    batch_tokens: int = 640
    dropout: float = 0.1
    thresholds: dict[str, float] = field(default_factory=dict)
    seed: int = 0


def located(path: str, data: Path) -> Path:
    """A recipe's path starts from the data folder, unless it starts with "./"."""
    return Path(path) if path.startswith("./") else data / path


def read_recipe(path: Path) -> Recipe:
    """With `extends`, the recipe of that name, in the same folder, gives every setting that this one lacks.
    `repeats` multiplies every source's passes."""
    file = Toml(path)
    settings = _inherited(file)
    repeats = settings.pop("repeats", 1)
    sources = [checked(Source, source, file, noun="source") for source in settings.pop("source", [])]
    tables = {
        "sources": [replace(source, passes=source.passes * repeats) for source in sources],
        "dev": [checked(Source, source, file, noun="source") for source in settings.pop("dev", [])],
        "swap_lists": [checked(SwapList, listed, file, noun="list") for listed in settings.pop("swap_list", [])],
    }
    return checked(Recipe, settings | tables, file, noun="recipe")


def _inherited(file: Toml) -> dict[str, Any]:
    settings = dict(file)
    parent = settings.pop("extends", None)
    return _inherited(Toml(file.path.parent / parent)) | settings if parent else settings
