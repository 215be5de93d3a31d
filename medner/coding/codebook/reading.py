"""The parts that a mention's stems play."""

from medner.coding.codebook.wording import DENIED, Stems, Wording


class Reading:
    """`content` is what remains without modifiers. The `head` is the first of it that is no site, and the
    `first_clause` is the content before a word such as "with" opens another.

    >>> from medner.pipeline.lexicons import shelf
    >>> wording = shelf("en").wording
    >>> reading = Reading(wording.stems("severe lung abscess with sepsis"), wording)
    >>> (reading.head,) == wording.stems("abscess"), reading.first_clause == set(wording.stems("lung abscess"))
    (True, True)
    """

    __slots__ = ("content", "first_clause", "head", "misspelt", "said", "stems")

    def __init__(self, stems: Stems, wording: Wording, misspelt: bool = False) -> None:
        self.stems, self.said, self.misspelt = stems, frozenset(stems), misspelt
        self.content = [stem for stem in stems if stem not in wording.modifiers and stem not in wording.breaks]
        self.head = ([stem for stem in self.content if stem not in wording.sites] or stems)[0]
        end = stems.index(self.head) + 1
        while end < len(stems) and stems[end] not in wording.breaks and stems[end][0] != DENIED:
            end += 1
        self.first_clause = frozenset(stems[:end]).intersection(self.content)
