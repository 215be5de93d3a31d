"""Select notes or patients from a finished run."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from medner.coding.terminology.store import Store
from medner.errors import MednerError
from medner.patients import earlier
from medner.patients.criteria.compound import Splitter
from medner.patients.criteria.conditions import Alternative, Condition, EvidenceSource, any_of, worded
from medner.patients.criteria.reader import CriterionReader
from medner.patients.history import ENDS, EVIDENCE, GIVEN, Day, Period, order_notes
from medner.patients.run import Run, languages_of, open_run
from medner.pipeline.lexicons import open_lexicons

if TYPE_CHECKING:
    import pandas

COLUMNS = ("patient", "document", "date", "criterion", "mention", "start", "end", "sentence")

_SOURCES = {
    EvidenceSource.PROBLEMS: "problems WHERE affirmed AND ({condition})",
    EvidenceSource.CODES: "codes WHERE {condition}",
    EvidenceSource.PROCEDURES: "procedures WHERE affirmed AND ({condition})",
    EvidenceSource.ALLERGIES: "allergies WHERE {condition}",
    EvidenceSource.MENTIONS: "mentions WHERE {condition}",
    EvidenceSource.CONCEPTS: "mentions SEMI JOIN (FROM concepts WHERE {condition}) USING (document, entity)",
    EvidenceSource.HABITS: """(FROM habit_statements QUALIFY moment = max(moment) OVER (PARTITION BY whose, habit))
        WHERE {condition}""",
    EvidenceSource.HABIT_AMOUNTS: "habits WHERE {condition}",
    EvidenceSource.DRUGS: f"(FROM ({GIVEN}) WHERE NOT is_over) AS given ANTI JOIN drug_endings AS ending ON {ENDS}",
    EvidenceSource.RESULTS: "dated_results WHERE {condition}",
}
_EVER = {
    EvidenceSource.DRUGS: "drug_statements WHERE state IN ('taken', 'past', 'stopped') AND ({condition})",
    EvidenceSource.HABITS: "habits WHERE {condition}",
}
_LATEST = """(FROM dated_results WHERE amount IS NOT NULL AND ({about})
    QUALIFY rank() OVER (PARTITION BY whose ORDER BY day DESC NULLS LAST, moment DESC) = 1) WHERE {condition}"""
_EVIDENCE = """
SELECT patient, document, date, $criteria[number + 1] AS criterion, mention, start, "end",
    excerpt(text, sentence_start_byte, sentence_end_byte) AS sentence
FROM documents JOIN (SELECT DISTINCT * FROM hits WHERE number < $required AND whose IN (FROM members)) USING (document)
ORDER BY patient, document, start, criterion, "end"
"""
_WITHOUT_EVIDENCE = """
SELECT patient, document, note_date AS date, NULL AS criterion, NULL AS mention, NULL AS start, NULL AS "end",
    NULL AS sentence
FROM notes ORDER BY patient, document
"""


@dataclass(frozen=True)
class Question:
    having: Sequence[str] = ()
    lacking: Sequence[str] = ()
    by: str = "document"
    period: Period = field(default_factory=Period)
    ever: bool = False
    latest: bool = False
    lang: str | None = None  # of the criteria, if it is not the run's
    lexicons: Sequence[str] = ()  # beside the run's
    descendants: bool = False


class SelectionStep(NamedTuple):
    """How a criterion was read, and how many were left after it."""

    criterion: str
    meaning: str
    kept: int


class Cohort:
    """The answer to a question. `remarks` say what it could not take into account."""

    def __init__(self, run: Run, question: Question) -> None:
        if question.by not in ("document", "patient"):
            raise MednerError("--by takes document or patient")
        if not (question.having or question.lacking):
            raise MednerError("a cohort needs a criterion: give --with or --without")
        self._run, self._question = run, question
        self.remarks: list[str] = []
        self.withheld: list[str] = []
        spoken = languages_of(question.lang) if question.lang else run.languages
        if run.is_earlier:
            earlier.complete(run)
            self.remarks.append(earlier.REMARK)
        stores = self._stores(spoken[0])
        self._readers = [CriterionReader(lang, stores, question.descendants) for lang in spoken]
        self._splitters = list(map(Splitter, self._readers))
        self._question = question = replace(question, having=[part for c in question.having for part in self._parts(c)])
        if several := next((criterion for criterion in question.lacking if len(self._parts(criterion)) > 1), None):
            raise MednerError(f"{several!r} names several things together; give each a --without of its own")
        criteria = [*question.having, *question.lacking]
        readings = [list(map(self._read, self._options(criterion))) for criterion in criteria]
        self._prepare()
        self.steps = [SelectionStep("all", f"{question.by}s" + _in_words(question.period), run.count("members"))]
        self.steps += [self._narrow(*step) for step in zip(range(len(criteria)), criteria, readings, strict=True)]
        self._allow_for_gaps()

    @property
    def size(self) -> int:
        return self.steps[-1].kept

    def rows(self) -> Iterator[list[tuple[Any, ...]]]:
        """Batches of evidence, with `COLUMNS`."""
        result = self._evidence()
        return iter(lambda: result.fetchmany(10_000), [])

    def frame(self) -> pandas.DataFrame:
        frame = self._evidence().df()
        frame.attrs = {"steps": self.steps, "remarks": self.remarks, "withheld": self.withheld}
        return frame

    def _evidence(self) -> Any:
        if having := list(self._question.having):
            return self._run.database.execute(_EVIDENCE, {"required": len(having), "criteria": having})
        return self._run.database.execute(_WITHOUT_EVIDENCE)

    def _stores(self, lang: str) -> list[Store]:
        stores = open_lexicons(lang, self._question.lexicons)
        for name in self._run.lexicons if not stores else ():
            try:
                stores += open_lexicons(lang, [name])
            except MednerError:
                self.remarks.append(f"The run's lexicon {name} is not here, so its synonyms were not used.")
        if self._question.descendants and not any(store.meta["kept"]["parents"] for store in stores):
            raise MednerError("--descendants needs a --lexicon that has a hierarchy")
        return stores

    def _parts(self, criterion: str) -> list[str]:
        return max((splitter.parts(criterion) for splitter in self._splitters), key=len)

    def _options(self, criterion: str) -> Iterator[str]:
        for written in criterion.split("|"):
            yield from max((splitter.options(written) for splitter in self._splitters), key=len)

    def _read(self, option: str) -> Alternative:
        """In the first language that knows it."""
        first, *others = self._readers
        reading = first(option)
        known = (other for read in others if reading.unknown and not (other := read(option)).unknown)
        reading = next(known, reading)
        if self._run.is_earlier:
            reading = earlier.answerable(reading, first.as_words(option))
        if reading.unknown and not self._is_written(reading):
            near = ", ".join(map(repr, first.suggestions(reading.unknown, of_a_test=reading.about is not None)))
            raise MednerError(f"{reading.unknown!r} is no known term or code, and no note has it. The nearest: {near}")
        return reading

    def _is_written(self, reading: Alternative) -> bool:
        """Whether any mention, even a denied one, has the words or the code. If none has, they are likely a slip."""
        words = worded("text", reading.unknown, (), anywhere=True)
        places = [("entities", words), ("concepts", Condition("code = ?", (reading.unknown,)))]
        for table, (sql, parameters) in [("measurements", reading.about)] if reading.about else places:
            if self._run.rows(f"SELECT 1 FROM {table} WHERE {sql} LIMIT 1", parameters):
                return True
        return False

    def _prepare(self) -> None:
        database, (since, _) = self._run.database, self._question.period
        order_notes(self._run, self._question.by, self._question.period)
        database.execute("CREATE TABLE opening AS SELECT ?::VARCHAR AS since", [since or ""])
        database.execute(f"""
            CREATE VIEW dated_results AS SELECT results.* FROM results, opening WHERE coalesce(day, '') || '~' > since;
            CREATE VIEW mentions AS SELECT *, text AS mention FROM entities WHERE affirmed;
            CREATE TABLE hits AS SELECT 0 AS number, whose, {EVIDENCE} FROM results LIMIT 0;
            CREATE VIEW members AS SELECT DISTINCT whose FROM notes
        """)

    def _narrow(self, number: int, criterion: str, readings: Sequence[Alternative]) -> SelectionStep:
        for reading in readings:
            for source in dict(reading.conditions):
                either = any_of(*(condition for own, condition in reading.conditions if own == source))
                self._collect(number, source, either, reading.about)
        is_required = number < len(self._question.having)
        test = "IN" if is_required else "NOT IN"
        self._keep(f"whose {test} (SELECT whose FROM hits WHERE number = {number})")
        meaning = "; or ".join(reading.meaning for reading in readings)
        return SelectionStep(f"{'with' if is_required else 'without'} {criterion}", meaning, self._run.count("members"))

    def _keep(self, condition: str) -> None:
        """Each later criterion then looks only at the notes of those who are left."""
        self._run.database.execute(f"CREATE OR REPLACE TABLE notes AS FROM notes WHERE {condition}")

    def _collect(self, number: int, source: EvidenceSource, condition: Condition, about: Condition | None) -> None:
        template, parameters = (_SOURCES | _EVER if self._question.ever else _SOURCES)[source], condition.parameters
        if self._question.latest and about:
            template, parameters = _LATEST, about.parameters + parameters
        found = template.format(condition=condition.sql, about=about and about.sql)
        self._run.rows(
            f"""INSERT INTO hits SELECT ?, whose, {EVIDENCE} FROM (SELECT {EVIDENCE} FROM {found})
            JOIN (SELECT document, whose FROM notes) USING (document)""",
            [number, *parameters],
        )

    def _allow_for_gaps(self) -> None:
        run, question = self._run, self._question
        if any(question.period) and (undated := run.count("documents WHERE date IS NULL")):
            self.remarks.append(f"{undated:,} notes have no date, and were not searched.")
        if run.systems:
            self.remarks.append(f"The run kept only {', '.join(run.systems)} codes, so some terms may be missed.")
        if not (failed := run.count("unread")):
            return
        self.remarks.append(f"{failed:,} notes failed in the run, and were not searched; its folder lists them.")
        if question.by == "document":
            return
        affected = [name for (name,) in run.rows("FROM members WHERE whose IN (SELECT patient FROM unread) ORDER BY 1")]
        if affected and question.lacking:
            self.withheld = affected
            self._keep("whose NOT IN (SELECT patient FROM unread WHERE patient IS NOT NULL)")
            meaning = f"{len(affected):,} withheld: a note that failed may say what --without rules out"
            self.steps.append(SelectionStep("with no failed note", meaning, run.count("members")))
        elif affected:
            self.remarks.append(f"{len(affected):,} patients of the cohort have such a note.")


def _in_words(period: Period) -> str:
    return "".join(f", {word} {day}" for word, day in period._asdict().items() if day)


def cohort(
    run: str | os.PathLike[str],
    having: str | Sequence[str] = (),
    lacking: str | Sequence[str] = (),
    by: str = "document",
    *,
    since: Day = None,
    until: Day = None,
    ever: bool = False,
    latest: bool = False,
    lexicons: Sequence[str] = (),
    descendants: bool = False,
) -> pandas.DataFrame:
    """The notes or patients that meet some criteria, with a row for each piece of evidence.

    The frame's `attrs` hold the `steps` (criterion, meaning, kept), any `remarks`, and the patients `withheld` because
    one of their notes failed.

    Args:
        run: The output folder of `medner batch --format parquet`.
        having: Criteria that must all hold: terms, drug classes, codes or thresholds. `A|B` takes either.
        lacking: Criteria of which none may hold.
        by: `document` or `patient`.
        since: The first day whose notes count.
        until: The last such day.
        ever: Count drugs and habits that have since ended.
        latest: Compare only the latest result of a test with its threshold.
        lexicons: Your lexicons, if they are no longer where the run found them.
        descendants: A code also stands for those below it in `lexicons`.
    """
    having, lacking, lexicons = ([one] if isinstance(one, str) else list(one) for one in (having, lacking, lexicons))
    question = Question(having, lacking, by, Period.of(since, until), ever, latest, None, lexicons, descendants)
    with open_run(run, may_be_earlier=True) as opened:
        return Cohort(opened, question).frame()
