"""CoNLL: a token a line, with its offsets, its context and its IOB2 tag."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from medner.document import Document, Entity
from medner.formats.reading import ParsedDocument, numbered_lines
from medner.text.attribute_spans import MEDSPANER_ATTRIBUTES
from medner.text.keys import TOKEN
from medner.text.tags import flat, tagged

DOCUMENT_START = "-DOCSTART-"
_START = re.compile(rf"{DOCUMENT_START}(?:\s+\((.+)\))?|#\s*(?:newdoc(?:\s+id\s*=\s*(.+))?$|doc_id\s*=\s*(.+))")
_TAG = re.compile(r"[Oo]|([BIESLUbieslu])[-_](.+)")
_HEADER = re.compile(r"(tokens?|words?|text)\s.*\b(tags?|labels?|ner|ner_tags?|iob|bio)", re.IGNORECASE)
_CONTEXT = MEDSPANER_ATTRIBUTES | {"Family_history_of": "Status", "Family_member": "Subject", "Other": "Subject"}
_MOST_SENTENCES = 500  # of one note; a file with more, and no marks between documents, is a list of sentences
_WIDEST_GAP = 100_000  # characters between two tokens


def token_spans(doc: Document) -> list[tuple[int, int]]:
    """A token is cut where an entity starts or ends inside it."""
    edges = sorted({edge for entity in flat(doc.entities) for edge in (entity.start, entity.end)})
    return [
        span
        for start, end in map(re.Match.span, TOKEN.finditer(doc.text))
        for span in pairwise([start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end])
    ]


def to_conll(doc: Document) -> str:
    """The context column is "_" outside entities, then `Affirmed` or what stops the entity from being so."""
    spans = token_spans(doc)
    openings = {start for start, _ in doc.sentences[1:]}
    lines = []
    for (start, end), (tag, entity) in zip(spans, tagged(spans, doc.entities), strict=True):
        if start in openings:
            lines.append("\n")
        lines.append(f"{doc.text[start:end]}\t{start}\t{end}\t{_context(entity)}\t{tag}\n")
    return "".join(lines)


def _context(entity: Entity | None) -> str:
    if entity is None:
        return "_"
    if entity.affirmed:
        return "Affirmed"
    marks = [entity.attributes[name] for name in ("Assertion", "Subject", "Status") if name in entity.attributes]
    return "|".join(marks or ["Unaffirmed"])


class Row(NamedTuple):
    """A token's columns: the word first, the tag last."""

    line: int | None
    cells: Sequence[str]

    @property
    def offsets(self) -> tuple[int, int] | None:
        """The second and third columns, if they are numbers."""
        cells = self.cells
        if len(cells) > 3 and cells[1].isdecimal() and cells[2].isdecimal() and len(cells[1] + cells[2]) < 20:
            return int(cells[1]), int(cells[2])
        return None


def _cells(line: str) -> list[str]:
    if "\t" in line.strip(" \t"):
        # A spreadsheet saves a quotation mark as four.
        return ['"' if cell == '"' * 4 else cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    cells = re.split(" +", line.strip(" \t"))
    is_a_tagged_space = line[0] in " \t" and len(line.split()) == 1
    return ["", *cells] if is_a_tagged_space else cells


def is_conll(content: str) -> bool:
    lines = [line for line in content[:20_000].splitlines() if line.strip() and not line.startswith("#")][:100]
    tags = [cells[-1] for cells in map(_cells, lines) if len(cells) > 1 and _TAG.fullmatch(cells[-1])]
    # A short note can end its lines as tags do: "Toma L-carnitina".
    mostly_tags = len(tags) > max(0.7 * len(lines), 1) and any(tag == "O" or tag.startswith("I-") for tag in tags)
    return mostly_tags or any(line.startswith(DOCUMENT_START) for line in lines)


def parse_conll(content: str, source: str) -> Iterator[ParsedDocument]:
    documents = list(_documents(content))
    if len(documents) == 1:
        _, _, sentences = documents[0]
        if len(sentences) > _MOST_SENTENCES and not sentences[0][0].offsets:
            documents = [(None, rows[0].line, [rows]) for rows in sentences]
    for name, line, sentences in documents:
        reading = ParsedDocument(Document("", name), "conll", source, line)
        read_tagged(reading, sentences)
        yield reading


def _documents(content: str) -> Iterator[tuple[str | None, int | None, list[list[Row]]]]:
    """Each document's id, first line and sentences."""
    name, first = None, None
    sentences: list[list[Row]] = [[]]
    for number, line in numbered_lines(content):
        if not line.strip():
            sentences.append([])
        elif start := _START.match(line):
            if first:
                yield name, first, list(filter(None, sentences))
            name, first, sentences = next(filter(None, start.groups()), None), number, [[]]
        elif _TAG.fullmatch((cells := _cells(line))[-1]) or not (
            line.startswith("#") or (not first and _HEADER.fullmatch(line.strip()))
        ):
            first = first or number
            sentences[-1].append(Row(number, cells))
    if first:
        yield name, first, list(filter(None, sentences))


def read_tagged(reading: ParsedDocument, sentences: Sequence[Sequence[Row]]) -> None:
    """Give the document its text and entities. Tags are IOB1, IOB2, BIOES or BILOU.

    Without offsets, a space goes between tokens and a line break between sentences.
    """
    rebuilder = _Rebuilder(reading, has_offsets=all(row.offsets for sentence in sentences for row in sentence))
    for sentence in sentences:
        rebuilder.add_sentence(sentence)
    rebuilder.finish()


class _Mention(NamedTuple):
    label: str
    start: int
    end: int
    first_row: Row


class _Rebuilder:
    """Puts a document together, a token at a time."""

    def __init__(self, reading: ParsedDocument, has_offsets: bool) -> None:
        self._reading, self._has_offsets = reading, has_offsets
        self._pieces: list[str] = []
        self._length = 0
        self._mentions: list[_Mention] = []
        self._open_label: str | None = None  # of the mention that the next token may continue

    def add_sentence(self, rows: Sequence[Row]) -> None:
        if not self._has_offsets:
            self._open_label = None
        starts: list[int] = []
        for row in rows:
            tag = _TAG.fullmatch(row.cells[-1])
            if not tag or len(row.cells) < 2:
                self._fault(row, "not a token followed by a tag such as O or B-DISO")
            elif row.cells[0].strip() and (span := self._add_word(row, opens_sentence=not starts)):
                starts.append(span[0])
                self._add_tag(row, (tag[1] or "O").upper(), tag[2], *span)
        if starts:
            self._reading.doc.sentences.append((starts[0], self._length))

    def _fault(self, row: Row, fault: str) -> None:
        self._reading.faults.append(f"{self._reading.place(row.line)}: {fault}")

    def _add_word(self, row: Row, opens_sentence: bool) -> tuple[int, int] | None:
        word, start = row.cells[0], self._length + 1 if self._pieces else 0
        start, end = row.offsets if self._has_offsets and row.offsets else (start, start + len(word))
        if not (0 <= start - self._length <= _WIDEST_GAP and end - start == len(word)):
            self._fault(row, "its offsets do not fit its token")
            return None
        gap = " " * (start - self._length)
        if gap and self._pieces and opens_sentence:
            gap = "\n" + gap[1:]
        self._pieces += [gap, word]
        self._length = end
        return start, end

    def _add_tag(self, row: Row, position: str, label: str | None, start: int, end: int) -> None:
        if label and label == self._open_label and position in "IEL":
            self._mentions[-1] = self._mentions[-1]._replace(end=end)
        elif label:
            self._mentions.append(_Mention(label, start, end, row))
        self._open_label = label if position in "BI" else None
        if any(cell.startswith("B-") for cell in row.cells[1:-1]):
            self._reading.left_out["tags outside the last column"] += 1

    def finish(self) -> None:
        doc = self._reading.doc
        doc.text = "".join(self._pieces)
        for label, start, end, row in self._mentions:
            entity = doc.entity(label, [(start, end)])
            doc.entities.append(entity)
            if row.line:
                self._reading.lines[entity] = row.line
            if self._has_offsets and len(row.cells) == 5:
                marks = row.cells[3].split("|")
                entity.attributes = {_CONTEXT[mark]: mark for mark in marks if mark in _CONTEXT}
                entity.incidental = entity.affirmed and marks[0] in ("Unaffirmed", *_CONTEXT)
        doc.settle()
