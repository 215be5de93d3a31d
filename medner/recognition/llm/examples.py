"""Pick the annotated passages that are most like the one in hand."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from medner.document import Document
from medner.recognition.llm.prompts import PromptPassage
from medner.recognition.llm.task import Task
from medner.recognition.llm.windows import windows
from medner.text.keys import phrase_key
from medner.text.tokens import Tokens

_LONGEST = 300  # characters; with its answer, a passage takes several times its own length of the model's context


class Examples:
    """Nearness is the cosine of character bigrams and trigrams weighted by rarity, which suits any script."""

    def __init__(self, documents: Iterable[Document], task: Task, segment: Callable[[str], Tokens]) -> None:
        self.passages = [passage for doc in documents for passage in _passages(doc, task, segment)]
        grams = [_grams(passage.text) for passage in self.passages]
        counts = Counter(gram for found in grams for gram in found)
        weights = {gram: math.log(1 + len(grams) / count) ** 2 for gram, count in counts.items()}
        self._postings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, found in enumerate(grams):
            length = math.sqrt(sum(weights[gram] for gram in found))
            for gram in found:
                self._postings[gram].append((number, weights[gram] / length))

    def nearest(self, text: str, count: int) -> list[PromptPassage]:
        """The nearest comes last, next to the question."""
        scores = [0.0] * len(self.passages)
        for gram in _grams(text):
            for number, weight in self._postings.get(gram, ()):
                scores[number] += weight
        return [self.passages[n] for n in heapq.nlargest(count, range(len(scores)), scores.__getitem__)][::-1]


def _grams(text: str) -> list[str]:
    key = phrase_key(text)
    return list(dict.fromkeys(key[i : i + size] for size in (2, 3) for i in range(len(key) - size + 1)))


def _passages(doc: Document, task: Task, segment: Callable[[str], Tokens]) -> Iterator[PromptPassage]:
    """With only what the task asks for."""
    tokens = segment(doc.text)
    doc.sentences = [tokens.offsets(*sentence) for sentence in tokens.sentences]
    doc.settle()
    wanted = doc.labelled(*task.labels)
    for start, end, _, _ in windows(doc, min(task.window, _LONGEST)):
        entities = [entity for entity in wanted if start <= entity.start and entity.end <= end]
        relations = [
            r
            for r in doc.relations
            if r.head in entities and r.tail in entities and task.allows(r.label, r.head.label, r.tail.label)
        ]
        yield PromptPassage(doc.text[start:end], start, entities, relations)
