"""Find a note's sections by their headings."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from medner.context.neighbours import Neighbours
from medner.document import Section
from medner.rules.phrases import PhraseSet, keys_of
from medner.rules.schema import Heading, RuleBook
from medner.text.phrases import PhraseMatcher
from medner.text.tokens import Gap, Tokens, heading_length, marker_length

_DECORATION = frozenset("#*_=-[]")
_LONGEST_DECORATION = 6  # tokens before a heading
_LONGEST_REMARK = 8  # tokens in brackets after one: "Medication (on admission):"
_LONGEST_NESTING = 8  # headings under one


class _Found(NamedTuple):
    start: int
    body: int
    rule: Heading | None  # None: a heading that no rule knows, which still ends the section before it


class _Match(NamedTuple):
    stop: int
    rules: list[Heading]


class SectionFinder:
    def __init__(self, book: RuleBook) -> None:
        headings: defaultdict[str, list[Heading]] = defaultdict(list)
        for rule in book.headings:
            for key in keys_of(rule.phrases, book.lists):
                headings[key].append(rule)
        self._matcher = PhraseMatcher(headings)
        self._neighbours = {rule: Neighbours(rule, book) for rule in book.headings}
        self._until = {rule: PhraseSet(rule.until, book.lists) for rule in book.headings if rule.until}
        self._people = set(keys_of(book.lists.get("relative", ()), book.lists))
        self._yes = set(keys_of(book.lists.get("yes", ()), book.lists))
        self._no = set(keys_of(book.lists.get("no", ()), book.lists))
        self._new_topic = PhraseSet.listed("back_to_patient", book.lists)

    def __call__(self, tokens: Tokens) -> Iterator[tuple[Section, Heading]]:
        found = self._headings(tokens)
        next_starts = [*(heading.start for heading in found[1:]), len(tokens)]
        for (start, body, rule), following in zip(found, next_starts, strict=False):
            if rule:
                first, end = tokens.offsets(start, self._stop(tokens, rule, body, following))
                yield Section(rule.label, first, tokens.ends[body - 1], end), rule

    def _headings(self, tokens: Tokens) -> list[_Found]:
        matches: defaultdict[int, list[_Match]] = defaultdict(list)  # longest first
        for first, stop, rules in self._matcher.find(tokens.keys):
            matches[first].insert(0, _Match(stop, rules))
        found: list[_Found] = []
        label = ""  # of the last heading that a rule knows
        for start in _candidates(tokens, matches):
            if found and start < found[-1].body:
                continue
            first = _past_decoration(tokens, start)
            if heading := self._known(tokens, start, first, matches.get(first, []), label, found):
                found.append(heading)
                label = heading.rule.label if heading.rule else label
            elif first == start and self._is_unknown_heading(tokens, start):
                found.append(_Found(start, start, None))
        return found

    def _known(
        self, tokens: Tokens, start: int, first: int, matches: list[_Match], label: str, earlier: list[_Found]
    ) -> _Found | None:
        for stop, rules in matches:
            body = _body(tokens, start, first, stop)
            if body is None:
                continue
            for rule in rules:
                if rule.under and not label.startswith(tuple(rule.under)):
                    continue
                if rule.nested and not self._can_nest(tokens, start, rule, earlier):
                    continue
                if self._neighbours[rule].hold(tokens, start, body):
                    return _Found(start, body, rule)
        return None

    def _can_nest(self, tokens: Tokens, start: int, rule: Heading, earlier: list[_Found]) -> bool:
        """Whether the headings so far lead back to one that says no more than "yes", with no blank line between.

        So "Medication:" is part of "Allergies:" right under it, but not after "Allergies: none", nor a second time.
        """
        for heading in reversed(earlier[-_LONGEST_NESTING:]):
            if heading.rule in (None, rule) or tokens.gaps[start] == Gap.PARAGRAPH:
                return False
            if heading.rule and not heading.rule.nested:
                text = tokens.keys[heading.body : min(start, heading.body + 4)]
                return all(key in self._yes or not key.isalnum() for key in text)
            start = heading.start
        return False

    def _is_unknown_heading(self, tokens: Tokens, first: int) -> bool:
        if tokens.gaps[first] < Gap.LINE:
            return False
        colon = first + heading_length(tokens, first)
        if colon == first or self._people.intersection(tokens.keys[first:colon]):
            return False
        return tokens.gaps[first] == Gap.PARAGRAPH or colon + 1 == len(tokens) or tokens.gaps[colon + 1] >= Gap.LINE

    def _stop(self, tokens: Tokens, rule: Heading, body: int, following: int) -> int:
        """A section that changes what entities mean ends early, since notes often leave out the next heading."""
        if rule.extent == "heading" or body >= following:
            return following
        inline = tokens.gaps[body] < Gap.LINE
        ends_with_its_lines = inline or marker_length(tokens, body) > 0
        for i in range(body + 1, following):
            gap = tokens.gaps[i]
            if gap < Gap.SENTENCE:
                continue
            marker = marker_length(tokens, i)
            if self._new_topic.starts_at(tokens.keys, i + marker) or self._is_out_of_place(tokens, rule, i):
                return i
            if gap == Gap.SENTENCE and self._goes_on(tokens, body, i):
                continue
            if inline and rule.extent == "sentence":
                return i
            names_a_relative = rule.marks == "Family_member" and tokens.keys[i] in self._people
            if not (marker or names_a_relative) and (gap == Gap.PARAGRAPH or (gap == Gap.LINE and ends_with_its_lines)):
                return i
        return following

    def _is_out_of_place(self, tokens: Tokens, rule: Heading, first: int) -> bool:
        """As a prescription is among allergies. A PDF loses a blank line between them if it falls between two pages."""
        if rule not in self._until or tokens.gaps[first] < Gap.LINE:
            return False
        rest = takewhile(lambda i: tokens.gaps[i] < Gap.SENTENCE, range(first + 1, len(tokens)))
        return any(self._until[rule].starts_at(tokens.keys, i) for i in rest)

    def _goes_on(self, tokens: Tokens, body: int, i: int) -> bool:
        """Whether the sentence at `i` answers a "yes" or a "which?", or is the next word of "Latex. Codeine."."""
        keys, gaps = tokens.keys, tokens.gaps
        if keys[i - 1] == "?":
            return True
        after_one_word = i - 2 == body or gaps[i - 2] >= Gap.SENTENCE
        if not after_one_word or keys[i - 2] in self._no:
            return False
        is_one_word = i + 1 == len(keys) or keys[i + 1] == "." or gaps[i + 1] >= Gap.SHORT_LINE
        return is_one_word or keys[i - 2] in self._yes


def _candidates(tokens: Tokens, matches: dict[int, list[_Match]]) -> list[int]:
    """Where a heading could start. A note pasted as one line still has its headings, where a colon follows."""
    keys = tokens.keys
    starts = {i for i, gap in enumerate(tokens.gaps) if gap >= Gap.WRAP}
    for first, (longest, *_) in matches.items():
        if keys[longest.stop : longest.stop + 1] == [":"] or keys[longest.stop : longest.stop + 2] == [".", ":"]:
            starts.add(first)
    return sorted(starts)


def _past_decoration(tokens: Tokens, start: int) -> int:
    first = start + marker_length(tokens, start)
    while first < min(len(tokens) - 1, start + _LONGEST_DECORATION) and tokens.keys[first] in _DECORATION:
        first += 1
    return first


def _body(tokens: Tokens, start: int, first: int, stop: int) -> int | None:
    """Where the section's content starts, if the phrase is set off as a heading: by a colon, a dash or its own line."""
    keys, gaps = tokens.keys, tokens.gaps
    body = stop
    while (
        body < min(len(keys), stop + 3) and (keys[body] in _DECORATION or keys[body] == ".") and gaps[body] < Gap.WRAP
    ):
        body += 1
    colon = _past_a_remark(tokens, body)
    if keys[colon : colon + 1] == [":"]:
        mid_sentence = gaps[start] < Gap.WRAP and keys[start - 1] not in ",;/-"
        return None if mid_sentence and tokens.words[first].islower() else colon + 1
    if gaps[start] < Gap.SHORT_LINE:
        return None
    ends_its_line = body == len(keys) or gaps[body] >= Gap.SHORT_LINE
    # A bulleted "- Alergias" with no colon is an item of a list.
    is_an_item = not (first == start or keys[start] in "#*[" or keys[start].isdigit() or tokens.words[first].isupper())
    if gaps[start] != Gap.SENTENCE and ends_its_line and not is_an_item:
        return body
    return body if "-" in keys[stop:body] and body < len(keys) and gaps[body] == Gap.SPACE else None


def _past_a_remark(tokens: Tokens, i: int) -> int:
    remark = tokens.keys[i : i + _LONGEST_REMARK]
    return i + remark.index(")") + 1 if remark[:1] == ["("] and ")" in remark else i
