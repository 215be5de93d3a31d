"""The words around results, from a language's rules (results.toml and amounts.toml)."""

from typing import Any

from medner.rules.phrases import keys_of
from medner.rules.schema import RuleBook
from medner.text.keys import phrase_key
from medner.text.phrase_table import PhraseTable


class ResultVocabulary:
    def __init__(self, book: RuleBook) -> None:
        self.decimal_mark = book.parts.get("decimal_mark", ".")
        self.units: PhraseTable[str] = worded(book, "count", "measure", "quantity", "result_unit")
        self.divisors: PhraseTable[str] = worded(book, "divisor", "result_divisor")
        self.comparators: PhraseTable[str] = worded(book, "comparator")
        self.factors: PhraseTable[int] = worded(book, "factor", "result_factor")
        self.specimens: PhraseTable[str] = worded(book, "specimen")
        self.per = listed(book, "result_per")
        self.over = listed(book, "result_over")
        self.units_or_names = listed(book, "result_unit_or_name")
        self.not_units = listed(book, "result_not_unit")
        self.openers = listed(book, "result_name_opener")
        self.closers = listed(book, "result_name_closer")
        self.other_things = listed(book, "result_of_something_else")
        self.links = listed(book, "result_link", "result_name_closer", "result_change", "result_earlier", "result_goal")
        self.joiners = listed(book, "result_joiner")
        self.articles = listed(book, "result_article")
        self.conjunctions = listed(book, "result_and")
        self.between = listed(book, "result_between")
        self.number_openers = {*self.comparators.openers, *self.between.openers}  # words that can start a quantity
        self.changes = listed(book, "result_change")
        self.towards = listed(book, "result_towards")
        self.arrows = listed(book, "result_arrow")
        self.earlier = listed(book, "result_earlier")
        self.later = listed(book, "result_later", "result_change")
        self.goals = listed(book, "result_goal")
        self.conditions = listed(book, "result_condition")
        self.references = listed(book, "result_reference")
        self.remarks = listed(book, "result_remark")
        self.specimen_leads = listed(book, "specimen_lead")
        self.identifiers = listed(book, "record_number")
        self.dosing = listed(book, "result_dosing")
        self.supplements = frozenset(book.lists.get("result_supplement", ()))

    def names_something_else(self, keys: list[str], first: int, stop: int) -> bool:
        """Whether the words before a test's name make it another thing, as in "loss of weight"."""
        with_the_name = self.other_things.before(keys, stop)
        return bool(self.other_things.before(keys, first) or (with_the_name and with_the_name[0] < first))


def listed(book: RuleBook, *names: str) -> PhraseTable[bool]:
    """The phrases of some lists; none, in a language that lacks them."""
    return PhraseTable({key: True for name in names for key in keys_of(book.lists.get(name, ()), book.lists)})


def worded(book: RuleBook, *names: str) -> PhraseTable[Any]:
    """The words of some word tables, with their meanings."""
    entries = (entry for name in names for entry in book.words.get(name, {}).items())
    return PhraseTable({phrase_key(word): meaning for words, meaning in entries for word in words.split("|")})
