"""Decide one attribute of one entity among what the sources propose."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from medner.document import Entity, Reason


class Proposer(Enum):
    """Who proposes, strongest first. docs/context.md prints this table."""

    OWN_STAGE = "A value that one of your own stages set."
    SENTENCE = "A rule for that very sentence."
    FORM = "A tick box."
    CUE = "A cue. Of several, the nearest."
    SECTION = "The section's heading."
    MENTION = "A value that the mention came with, from a pattern or an abbreviation."
    BOUNDARY = "A `firm` terminator, semicolon or new item before a finding, no relative near, or a cue that `yields`."
    MODEL = "A value that the model gave."
    FILLING_CUE = 'A cue with `trust = "fill"`.'
    FILLING_SECTION = 'A heading with `trust = "fill"`.'
    MODEL_SILENCE = "The model judged the mention and gave no value: it is affirmed and current."
    DEFERRING_RULE = 'A rule with `trust = "fallback"`, a cue far from its target, or any cue in a trial\'s criteria.'


_RANK = {source: rank for rank, source in enumerate(Proposer)}
_MODELS = (Proposer.MODEL, Proposer.MODEL_SILENCE)


class Proposal(NamedTuple):
    """A source's value for one attribute of an entity. The `mark` None is no value."""

    entity: Entity
    attribute: str
    mark: str | None
    source: Proposer
    reason: Reason | None
    distance: int = 0  # characters from the cue
    ends_doubt: bool = False  # an "Affirmed" that undoes more than a denial

    @property
    def is_by_rule(self) -> bool:
        return self.reason is not None and self.source not in _MODELS


def decide(proposals: Sequence[Proposal]) -> Proposal:
    """The strongest proposal, with the reason of a rule that agrees if the model wins.

    Words that affirm undo only a denial: "because of" ends "no", but not the doubt in "perhaps because of".
    """
    ranked = sorted(proposals, key=lambda proposal: (_RANK[proposal.source], proposal.distance))
    winner = ranked[0]
    if winner.mark == "Affirmed":
        heard = (proposal for proposal in ranked if proposal.source is not Proposer.DEFERRING_RULE)
        winner = next((proposal for proposal in heard if not _undoes(winner, proposal)), winner)
    if winner.source is Proposer.MODEL:
        return next((other for other in ranked if other.mark == winner.mark and other.source not in _MODELS), winner)
    return winner


def _undoes(affirmation: Proposal, other: Proposal) -> bool:
    if other.mark in (None, "Affirmed", "Negated"):
        return True
    if affirmation.source is Proposer.FORM:  # a tick answers the question, but a ticked allergy is still an allergy
        return other.mark == "Speculated"
    return affirmation.ends_doubt and other.source is Proposer.MODEL
