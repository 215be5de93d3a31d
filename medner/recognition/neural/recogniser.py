"""Read documents window by window, and place what a model finds in them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from medner.document import Document, Entity, Reason, Relation
from medner.recognition.neural.decoding import Decoder, Engine, Layers, ModelParts, Span, WindowReading
from medner.recognition.neural.windows import Window, WindowWords, cut, windows
from medner.text.tokens import Tokens

REMEMBERED = 1_000  # windows, in some 7 MB


@dataclass
class Findings:
    """What a model found in one document."""

    doc: Document
    tokens: Tokens
    _entities: dict[Span, Entity] = field(default_factory=dict)
    _links: list[tuple[str, Span, Span, float]] = field(default_factory=list)
    _overhang: list[Span] = field(default_factory=list)  # spans that run on into the next window's part

    @property
    def entities(self) -> list[Entity]:
        return list(self._entities.values())

    @property
    def relations(self) -> list[Relation]:
        found = self._entities
        return [Relation(label, found[a], found[b], score) for label, a, b, score in self._links if b in found]


class Recogniser:
    """Progress notes repeat whole paragraphs, so the latest windows' readings are kept, by a digest of their words."""

    def __init__(self, bundle: ModelParts, engine: Engine, name: str) -> None:
        self.scheme = bundle.scheme
        self._decode, self._at_once = Decoder(bundle, engine), engine.windows_at_once
        self._why = Reason("model", name)
        self._readings: dict[bytes, WindowReading] = {}

    def __call__(self, texts: Sequence[tuple[Document, Tokens]]) -> list[Findings]:
        results = [Findings(doc, tokens) for doc, tokens in texts]
        queue = ((findings, window) for findings in results for window in windows(findings.tokens))
        while group := list(islice(queue, self._at_once)):
            readings = self._read([cut(findings.tokens, window.first, window.stop) for findings, window in group])
            for (findings, window), reading in zip(group, readings, strict=True):
                self._place(findings, window, reading)
        return results

    def _read(self, group: list[WindowWords]) -> list[WindowReading]:
        if len(self._readings) >= REMEMBERED:
            self._readings = {}  # a new one, since another thread may be reading the old
        readings, digests = self._readings, list(map(_digest, group))
        if new := {digest: words for digest, words in zip(digests, group, strict=True) if digest not in readings}:
            readings.update(zip(new, self._decode(list(new.values())), strict=True))
        return [readings[digest] for digest in digests]

    def _place(self, findings: Findings, window: Window, reading: WindowReading) -> None:
        """A window answers for the spans that start in its own part. The others only gave it context."""
        spans = [Span(window.first + first, window.first + last, label) for (first, last, label), _ in reading.spans]
        owned = {place for place, span in enumerate(spans) if window.own_first <= span.first < window.own_stop}
        if findings._overhang:
            layers = Layers(self.scheme)
            for span in findings._overhang:
                layers.take(span)
            owned = {place for place in owned if layers.take(spans[place])}
        findings._overhang = [spans[place] for place in owned if spans[place].last >= window.own_stop]

        for place, span in enumerate(spans):
            if place in owned:
                findings._entities[span] = findings.doc.entity(
                    self.scheme.labels[span.label],
                    [findings.tokens.offsets(span.first, span.last + 1)],
                    score=reading.spans[place][1],
                    why={"entity": self._why},
                )
        for place, name, value in reading.attributes:
            if place in owned:
                entity = findings._entities[spans[place]]
                entity.attributes[name], entity.why[name] = value, self._why
        findings._links += [
            (label, spans[head], spans[tail], score) for label, head, tail, score in reading.relations if head in owned
        ]


def _digest(window: WindowWords) -> bytes:
    spelling = " ".join(window.words).encode(errors="surrogatepass")
    return hashlib.blake2b(bytes(window.gaps) + spelling, digest_size=16).digest()
