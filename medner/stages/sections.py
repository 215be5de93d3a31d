"""Mark sections."""

from bisect import bisect_right
from dataclasses import dataclass

from medner.grammar.sections import SectionFinder
from medner.pipeline import Draft


@dataclass(frozen=True)
class Sections:
    """Fill `doc.sections`, and give each entity under a heading its `section`."""

    find: SectionFinder

    def __call__(self, draft: Draft) -> None:
        sections = draft.doc.sections
        for section, rule in self.find(draft.tokens):
            sections.append(section)
            draft.headings.append(rule)
        bodies = [section.body for section in sections]
        for entity in draft.doc.entities if sections else ():
            place = bisect_right(bodies, entity.start) - 1
            if place >= 0 and entity.start < sections[place].end:
                entity.section = sections[place].label
