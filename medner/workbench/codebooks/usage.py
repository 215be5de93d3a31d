"""Count how often coders gave a code in the cases that have a term for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from medner.coding.codebook.book import Codebook
from medner.coding.codebook.usage import ANY_TERM, SELDOM, Shares
from medner.coding.codebook.wording import Stems

_Key = tuple[str, frozenset[str]]  # a code, and a term's stems

_LONGEST = 6  # words
_FEWEST = 4  # cases; fewer are no reason to withhold a code
_USUAL = 0.6  # the share for a code of which nothing is known
# The wider share counts for so many cases, so that one or two decide little.
_CODE_DOUBT, _TERM_DOUBT = 2.0, 1.5


def cases_with(book: Codebook, spellings: Iterable[str], texts: Mapping[str, Stems]) -> dict[_Key, set[str]]:
    """The cases that have each coded spelling, outside any longer one. `texts` has each case's forms."""
    wording, keys = book.wording, dict[Stems, _Key]()
    for spelling in spellings:
        if 0 < len(forms := wording.forms(spelling)) <= _LONGEST and forms not in keys and (concept := book(spelling)):
            keys[forms] = concept.code, frozenset(wording.stems(spelling))
    found = defaultdict(set)
    for case, forms in texts.items():
        for code, stems in _longest_terms(forms, keys):
            found[code, stems].add(case)
            found[code, ANY_TERM].add(case)
    return found


def _longest_terms(forms: Stems, keys: Mapping[Stems, _Key]) -> Iterator[_Key]:
    place = 0
    while place < len(forms):
        size = next((size for size in range(_LONGEST, 0, -1) if forms[place : place + size] in keys), 0)
        if size:
            yield keys[forms[place : place + size]]
        place += size or 1


def shares(mentioned: Mapping[_Key, Set[str]], coded: Mapping[str, Set[str]]) -> Shares:
    """What `Usage` holds. `coded` has the cases that coders gave each code."""

    def share(key: _Key, wider: float, doubt: float) -> float:
        return (len(mentioned[key] & coded.get(key[0], set())) + doubt * wider) / (len(mentioned[key]) + doubt)

    of_code = {code: share((code, stems), _USUAL, _CODE_DOUBT) for code, stems in mentioned if stems == ANY_TERM}
    found = {key: share(key, of_code[key[0]], _TERM_DOUBT) if key[1] else of_code[key[0]] for key in mentioned}
    known = {code for code in of_code if len(mentioned[code, ANY_TERM]) >= _FEWEST}
    return {key: value for key, value in found.items() if key[0] in known and min(value, of_code[key[0]]) < SELDOM}
