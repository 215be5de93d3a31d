"""How often coders gave a code where a case had words for it."""

from collections.abc import Mapping
from pathlib import Path

from medner.coding.codebook.wording import Stems

Shares = Mapping[tuple[str, frozenset[str]], float]
ANY_TERM: frozenset[str] = frozenset()
SELDOM = 0.33


class Usage:
    """`shares` has, by code and term, the share of such cases that got the code. It has only what is seldom coded,
    with the exceptions to that.

    >>> usage = Usage({("R01.1", ANY_TERM): 0.1, ("R01.1", frozenset({"murmur", "systolic"})): 0.6})
    >>> usage("R01.1", ("murmur",)), usage("R01.1", ("systolic", "murmur")), usage("I10", ("hypertension",))
    (0.1, 0.6, 1.0)
    """

    def __init__(self, shares: Shares) -> None:
        self._shares = shares

    def __call__(self, code: str, stems: Stems) -> float:
        return self._shares.get((code, frozenset(stems)), self._shares.get((code, ANY_TERM), 1.0))

    @classmethod
    def load(cls, path: Path) -> "Usage":
        rows = (line.split("\t") for line in (path.read_text(encoding="utf-8").splitlines() if path.exists() else []))
        return cls({(code, frozenset(stems.split())): float(share) for code, stems, share in rows})

    def save(self, path: Path) -> None:
        lines = (f"{code}\t{' '.join(sorted(stems))}\t{share:.2f}\n" for (code, stems), share in self._shares.items())
        path.write_text("".join(sorted(lines)), encoding="utf-8")
