"""The order of what the notes say, and so which drugs and habits are current. Cohorts and summaries share it."""

import datetime
from typing import NamedTuple

from medner.coding.medicines import lists
from medner.errors import MednerError
from medner.patients.run import Run
from medner.rules.loading import lexicon_folder

Day = datetime.date | str | None

EVIDENCE = 'document, mention, start, "end", sentence_start_byte, sentence_end_byte'

# `whose` is the patient, or the single note, that a question is about. A `moment` orders all that is said, and
# tells its note and its mention. What a note gives as a past drug comes before all else in that note.
_NOTES = """
CREATE TABLE notes AS
SELECT document, patient, date AS note_date, {whose} AS whose,
    row_number() OVER (ORDER BY date NULLS FIRST, length(document), document) << 32 AS opening
FROM documents WHERE ($since IS NULL OR date >= $since) AND ($until IS NULL OR date <= $until)
"""
_VIEWS = r"""
CREATE MACRO place(entity) AS substr(entity, 2)::BIGINT;
CREATE MACRO excerpt(text, first, stop) AS decode(encode(text)[first + 1:stop]);
CREATE MACRO calendar(timex) AS nullif(regexp_extract(timex, '^\d{4}(-\d\d(-\d\d)?)?'), '');
CREATE MACRO covers(prefixes, atc) AS CASE WHEN prefixes IS NULL THEN false
    ELSE coalesce(list_has_any(string_split(prefixes, '|'), [atc[:3], atc[:4], atc[:5], atc]), false) END;
CREATE MACRO days_of(timex) AS
    try_cast(regexp_extract(timex, '^P(\d{1,3})[DW]$', 1) AS INTEGER) * if(timex LIKE '%W', 7, 1);

CREATE VIEW drug_statements AS
SELECT medications.*, patient, whose, note_date, classes.name AS class, classes.prefixes,
    coalesce(ingredient, classes.name, lower(drug)) AS substance, opening + place(entity) AS spot,
    if(state = 'past', opening, spot) AS moment
FROM medications JOIN notes USING (document)
LEFT JOIN classes ON classes.spelling = CASE WHEN ingredient IS NULL THEN folded(drug) END;

CREATE VIEW drug_endings AS FROM drug_statements WHERE state IN ('stopped', 'not_taken', 'contraindicated', 'past');

CREATE VIEW last_notes AS SELECT whose, max(note_date)::DATE AS last_day FROM notes GROUP BY whose;

CREATE VIEW habit_statements AS
SELECT * REPLACE (if(is_lapsed, 'former', state) AS state) FROM (
    SELECT habits.*, patient, whose, note_date, opening + place(entity) AS moment,
        max(moment) FILTER (state != 'never') OVER (PARTITION BY whose, habit) AS last_use,
        state = 'never' AND coalesce(last_use < moment, false) AS is_lapsed
    FROM habits JOIN notes USING (document)
);

CREATE VIEW results AS
SELECT measurements.*, patient, whose, coalesce(calendar(date), note_date) AS day, opening + place(entity) AS moment
FROM measurements JOIN notes USING (document) WHERE affirmed AND NOT is_earlier;
"""
# Stopping a class stops its members, and stopping a member ends what was said of its class.
ENDS = """
ending.whose = given.whose AND ending.moment > given.moment AND (
    ending.substance = given.substance
    OR ending.state IN ('stopped', 'not_taken')
    AND (covers(ending.prefixes, given.atc) OR covers(given.prefixes, ending.atc))
)"""
# A course of so many days or weeks is over once there is a note from after its last day.
GIVEN = f"""
SELECT given.*, coalesce(note_date::DATE + days < last_day, false) AS is_over FROM (
    SELECT {EVIDENCE}, whose, note_date, substance, atc, prefixes, moment,
        if(count(days_of(duration)) = count(*), sum(days_of(duration)), NULL)::INTEGER AS days
    FROM drug_statements WHERE state = 'taken' AND ({{condition}}) GROUP BY ALL
) AS given JOIN last_notes USING (whose)
"""


class Period(NamedTuple):
    """The days whose notes count, both included. Either end may be open."""

    since: str | None = None
    until: str | None = None

    @classmethod
    def of(cls, since: Day, until: Day) -> "Period":
        period = cls(_day(since, "since"), _day(until, "until"))
        if period.since and period.until and period.since > period.until:
            raise MednerError("--since is later than --until")
        return period


def _day(day: Day, option: str) -> str | None:
    try:
        return None if day is None else datetime.date.fromisoformat(str(day)[:10]).isoformat()
    except ValueError:
        raise MednerError(f"--{option} takes a day with its year first, such as 2024-03-15") from None


def order_notes(run: Run, by: str, period: Period) -> None:
    """Make the table `notes`, of those in the period, and the views of what they say."""
    if by == "patient":
        run.require_patients()
    if any(period) and not run.count("documents WHERE date IS NOT NULL"):
        raise MednerError("the notes of this run have no dates; run medner batch with --date-column")
    run.database.execute(_NOTES.format(whose={"document": "document", "patient": "patient"}[by]), period._asdict())
    groups = [group for lang in run.languages for group in lists.classes(lexicon_folder(lang) / "medicines")]
    run.database.execute(
        """CREATE TABLE classes AS SELECT DISTINCT ON (spelling) * FROM (
            SELECT folded(unnest(?::VARCHAR[])) AS spelling, unnest(?::VARCHAR[]) AS name,
                unnest(?::VARCHAR[]) AS prefixes
        ) ORDER BY spelling, name""",
        [[group.name for group in groups], [group.ingredients for group in groups], [group.atc for group in groups]],
    )
    run.database.execute(_VIEWS)
