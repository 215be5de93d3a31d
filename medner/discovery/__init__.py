"""For text that has no annotated corpus: find its medical sentences, and mine its terms."""

from medner.discovery.screening import Passage, screen
from medner.discovery.terms import MinedTerm, find_terms, write_terms

__all__ = ["MinedTerm", "Passage", "find_terms", "screen", "write_terms"]
