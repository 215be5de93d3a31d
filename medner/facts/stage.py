"""The stage that builds the facts."""

from collections.abc import Sequence

from medner.draft import Draft
from medner.facts.index import NoteIndex
from medner.facts.table import AnyTable
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook


class Facts:
    """Fill `doc.records`, a table at a time. A table can read those before it in `doc.records`.

    >>> from medner import annotate
    >>> [(row["problem"], row["affirmed"]) for row in annotate("Tiene asma. Niega fiebre.").records["problems"]]
    [('asma', True), ('fiebre', False)]
    """

    def __init__(self, tables: Sequence[AnyTable], book: RuleBook) -> None:
        self._builders = [(table, table.builder(book)) for table in tables]
        self._undating = PhraseSet.listed("undating", book.lists)

    def __call__(self, draft: Draft) -> None:
        note = NoteIndex(draft.doc, draft.tokens, self._undating)
        for table, build in self._builders:
            columns = list(table.columns)
            draft.doc.records[table.name] = [
                dict(zip(columns, map(row.get, columns), strict=True)) for row in build(note)
            ]
