"""All that a recipe names, read from disk and put into one scheme."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from medner.pipeline.models import open_bundle
from medner.recognition.neural.bundle import Bundle
from medner.recognition.neural.scheme import Scheme
from medner.text.keys import TOKEN
from medner.text.tokens import Segmenter
from medner.workbench.training.corpora import Corpus, listed_terms, load_corpus, load_dev, plain_texts, rehearsal
from medner.workbench.training.gazetteer import Gazetteers, mine_gazetteers
from medner.workbench.training.labelling import scheme_of, with_layers
from medner.workbench.training.recipe import Recipe, located

_FEWEST_STEPS, _SMALLEST_BATCH = 40, 100


@dataclass(frozen=True)
class Material:
    recipe: Recipe  # with the layers and the batch size that its corpora call for
    data: Path
    corpora: list[Corpus]
    dev: list[Corpus]
    lists: dict[str, list[str]]  # the gazetteer's term lists, by name
    swaps: list[tuple[str, str]]  # label and term
    gazetteers: Gazetteers
    scheme: Scheme
    kept: Scheme | None  # the base's, where its labels are kept
    teacher: Bundle | None

    def count_words(self) -> Counter[str]:
        """Labelled texts count three times, since they train their embeddings most. A listed word counts once."""
        terms = chain(*self.lists.values(), (term for _, term in self.swaps))
        words = Counter(dict.fromkeys((word for term in terms for word in TOKEN.findall(term)), 1))
        for corpus in self.corpora:
            times = 3 if corpus.source.layers else 1
            words.update(word for tokens in corpus.tokens for word in tokens.words * times)
        for path in self.recipe.vocabulary_texts:
            for text in plain_texts(located(path, self.data)):
                words.update(TOKEN.findall(text))
        return words


def gather(recipe: Recipe, data: Path, segment: Segmenter, report: Callable[[str], None]) -> Material:
    corpora = [load_corpus(source, data, segment) for source in recipe.sources]
    dev = [load_dev(source, data, segment, report) for source in recipe.dev]
    base = open_bundle(recipe.base, recipe.lang) if recipe.keep_labels else None
    kept = base.scheme if base else None
    recipe = with_layers(recipe, corpora, kept)
    if kept:
        corpora.append(rehearsal(recipe.lang, corpora, segment))
    recipe = _with_enough_steps(recipe, corpora)
    lists = {
        Path(path).parent.name: listed_terms(located(path, data), column) for path, column in recipe.term_lists.items()
    }
    gazetteers = mine_gazetteers(recipe, corpora, lists, base)
    scheme = scheme_of(recipe, corpora, gazetteers.hints, kept)
    return Material(recipe, data, corpora, dev, lists, _swaps(recipe, data), gazetteers, scheme, kept, _teacher(recipe))


def _swaps(recipe: Recipe, data: Path) -> list[tuple[str, str]]:
    return [
        (listed.label, term)
        for listed in recipe.swap_lists
        for term in listed_terms(located(listed.path, data), listed.column)
    ]


def _teacher(recipe: Recipe) -> Bundle | None:
    if recipe.teacher or recipe.swapped or any(source.taught for source in recipe.sources):
        return open_bundle(recipe.teacher or recipe.base, recipe.lang)
    return None


def _with_enough_steps(recipe: Recipe, corpora: list[Corpus]) -> Recipe:
    """A tiny corpus would fill only a few batches, too few to learn from, so it gets smaller ones."""
    tokens = sum(corpus.source.passes * sum(map(len, corpus.tokens)) for corpus in corpora)
    return replace(recipe, batch_tokens=min(recipe.batch_tokens, max(int(tokens / _FEWEST_STEPS), _SMALLEST_BATCH)))
