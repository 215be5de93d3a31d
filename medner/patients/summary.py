"""Each patient's problem list, medication, allergies, habits, results and timeline, reconciled across notes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from medner.errors import MednerError
from medner.patients.history import ENDS, EVIDENCE, GIVEN, Day, Period, order_notes
from medner.patients.run import Run, open_run

if TYPE_CHECKING:
    import pandas

# The lists that are kept in memory are narrow: they have only the `spot` of a row's evidence, by which each view
# fetches the rest from the run's files. A query with three large joins at once runs out of memory.
_PROBLEMS = f"""
CREATE VIEW problem_statements AS
SELECT problems.*, patient, note_date, opening + place(entity) AS spot,
    coalesce(icd10, snomed, code, folded(problem)) AS concept,
    coalesce(if(coalesce(icd10, snomed) IS NULL, NULL, name), problem) AS title
FROM problems JOIN notes USING (document) WHERE affirmed OR (assertion = 'Negated' AND subject = 'Patient');

CREATE TABLE problem_lists AS
SELECT spot, denial, mentions, first_date, if(first_date < first_noted, coalesce(dated, first), first) AS first_spot
FROM (
    SELECT min(if(affirmed, coalesce(calendar(date), note_date), NULL)) AS first_date,
        min(if(affirmed, note_date, NULL)) AS first_noted, count(nullif(affirmed, false)) AS mentions,
        min(if(affirmed, spot, NULL)) AS first, min(if(affirmed AND calendar(date) IS NOT NULL, spot, NULL)) AS dated,
        max(if(affirmed, spot, NULL)) AS spot, max(if(NOT affirmed, spot, NULL)) AS denial
    FROM problem_statements GROUP BY patient, concept HAVING mentions > 0
);

CREATE VIEW patient_problems AS
SELECT patient, title AS problem, icd10, snomed, if(denial > spot, 'denied since', 'affirmed') AS state, first_date,
    note_date AS last_date, mentions, spot, {EVIDENCE}
FROM problem_statements JOIN problem_lists USING (spot) WHERE affirmed
"""
# A taper has a row for each of its steps, and `drug_mentions` has one for each mention.
_DRUG_MENTIONS = f"""
CREATE MACRO dosage(dose, route, frequency, as_needed) AS
    concat_ws(' ', dose, route, frequency, if(as_needed, 'prn', NULL));

CREATE TABLE tapers AS
SELECT entity, {EVIDENCE}, string_agg(dosage(dose, route, frequency, as_needed), ', then ' ORDER BY step) AS regimen
FROM (SELECT *, row_number() OVER () AS step FROM medications)
SEMI JOIN (SELECT document, entity FROM medications GROUP BY ALL HAVING count(*) > 1) USING (document, entity)
GROUP BY ALL;

CREATE VIEW drug_mentions AS
SELECT *, opening + place(entity) AS spot FROM (
    SELECT entity, {EVIDENCE}, dosage(dose, route, frequency, as_needed) AS regimen, daily_dose, daily_unit
    FROM medications ANTI JOIN tapers USING (document, entity) UNION ALL BY NAME FROM tapers
) JOIN (SELECT document, note_date, opening FROM notes) USING (document)
"""
_LIMITED = "spot IN (SELECT spot FROM drug_statements WHERE duration IS NOT NULL)"
_MEDICATIONS = f"""
CREATE TABLE drug_lists AS
WITH counted AS MATERIALIZED (
    SELECT patient, substance, max(atc) AS atc, max(prefixes) AS prefixes, max(note_date) AS last_date,
        max(spot) AS last_spot, min(if(state != 'stopped', coalesce(calendar(date), note_date), NULL)) AS first_date,
        min(if(state != 'stopped', spot, NULL)) AS first_spot, max(if(state = 'taken', spot, NULL)) AS taken,
        max(if(state = 'stopped', spot, NULL)) AS stop,
        max(if(state = 'taken' AND coalesce(dose, frequency) IS NOT NULL, spot, NULL)) AS dosed
    FROM drug_statements WHERE state IN ('taken', 'past', 'stopped') GROUP BY ALL
), ended AS (
    SELECT given.moment AS taken, min(ending.spot) AS ending, min(ending.note_date) AS ending_date
    FROM (SELECT patient AS whose, substance, atc, prefixes, taken AS moment FROM counted) AS given
    JOIN drug_endings AS ending ON {ENDS} GROUP BY ALL
), finished AS (
    SELECT DISTINCT moment AS taken, is_over FROM ({GIVEN.format(condition=_LIMITED)}) WHERE is_over
)
SELECT patient, substance, atc, first_date, coalesce(ending_date, last_date) AS last_date, first_spot, taken, stop,
    dosed, coalesce(ending, taken, stop, last_spot) AS spot, CASE
    WHEN ending IS NOT NULL OR (taken IS NULL AND stop IS NOT NULL) THEN 'stopped'
    WHEN taken IS NULL THEN 'past' WHEN is_over THEN 'finished' ELSE 'current' END AS state
FROM counted LEFT JOIN ended USING (taken) LEFT JOIN finished USING (taken);

CREATE TABLE regimens AS
SELECT spot AS dosed, regimen, daily_dose, daily_unit, note_date AS regimen_date
FROM drug_mentions SEMI JOIN (SELECT dosed AS spot FROM drug_lists) USING (spot);

CREATE OR REPLACE TABLE drug_lists AS FROM drug_lists LEFT JOIN regimens USING (dosed);
DROP TABLE regimens;

CREATE VIEW patient_medications AS
SELECT patient, substance AS drug, atc, state, regimen, daily_dose, daily_unit, regimen_date, first_date, last_date,
    spot, {EVIDENCE}
FROM (SELECT spot, {EVIDENCE} FROM drug_mentions) JOIN drug_lists USING (spot)
"""
# An allergy that one note affirms stays on the list, whatever the others say.
_ALLERGIES = f"""
CREATE TABLE allergy_statements AS
SELECT allergies.*, patient, note_date, opening + place(entity) AS spot, classes.prefixes,
    coalesce(ingredient, classes.name, lower(allergen)) AS substance
FROM allergies JOIN notes USING (document)
LEFT JOIN classes ON classes.spelling = CASE WHEN ingredient IS NULL THEN folded(allergen) END
WHERE subject = 'Patient';

CREATE TABLE allergy_lists AS
SELECT *, min(note_date) OVER own AS first_date, max(reaction) OVER own AS any_reaction FROM allergy_statements
WINDOW own AS (PARTITION BY patient, substance)
QUALIFY row_number() OVER (PARTITION BY patient, substance ORDER BY affirmed DESC, spot DESC) = 1
    AND NOT (state = 'none_known' AND bool_or(affirmed) OVER (PARTITION BY patient));

CREATE VIEW patient_allergies AS
SELECT patient, lower(allergen) AS allergen, ingredient, atc, state, kind, intolerance, any_reaction AS reaction,
    first_date, note_date AS last_date, spot, {EVIDENCE}
FROM allergy_lists
"""
_HABITS_AND_RESULTS = f"""
CREATE TABLE habit_lists AS FROM habit_statements QUALIFY moment = max(moment) OVER (PARTITION BY patient, habit);

CREATE VIEW patient_habits AS
SELECT patient, habit, state, quantity, note_date AS date, moment AS spot, {EVIDENCE} FROM habit_lists;

CREATE VIEW patient_results AS
SELECT patient, coalesce(analytes.name, lower(test)) AS test, loinc, day AS date, result, comparator,
    if(amount_max IS NULL, coalesce(usual_amount, amount), NULL) AS value,
    (amounts::DOUBLE[])[2] * coalesce(usual_amount / nullif(amount, 0), 1) AS second_value,
    coalesce(usual_unit, unit) AS unit, moment AS spot, {EVIDENCE}
FROM results LEFT JOIN analytes USING (analyte)
"""
_TIMELINE = f"""
CREATE VIEW patient_timeline AS
SELECT patient, first_date AS date, 'problem' AS kind, title AS event, spot, {EVIDENCE}
FROM problem_statements JOIN (SELECT first_spot AS spot, first_date FROM problem_lists) USING (spot) WHERE affirmed
UNION ALL SELECT patient, date, kind, substance, spot, {EVIDENCE} FROM drug_mentions JOIN (
    SELECT patient, first_date AS date, 'drug' AS kind, substance, first_spot AS spot FROM drug_lists
    UNION ALL SELECT patient, last_date, 'drug stopped', substance, spot FROM drug_lists WHERE state = 'stopped'
) USING (spot)
UNION ALL (
    SELECT patient, coalesce(calendar(date), note_date) AS day, 'procedure', lower(coalesce(name, procedure)) AS event,
        opening + place(entity) AS spot, {EVIDENCE}
    FROM procedures JOIN notes USING (document) WHERE affirmed
    QUALIFY spot = min(spot) OVER (PARTITION BY patient, day, event)
)
"""
# Symptoms (ICD-10's chapter R) come and go, so denying one contradicts nothing.
_CONTRADICTIONS = f"""
CREATE TABLE conflicts AS
SELECT patient, title AS subject, 'affirmed, and denied later' AS contradiction, spot AS one, denial AS other
FROM problem_statements JOIN (FROM problem_lists WHERE denial > spot) USING (spot)
WHERE affirmed AND icd10 NOT LIKE 'R%'
UNION ALL SELECT patient, lower(listed.allergen), 'an allergy that is also denied', listed.spot, max(denial.spot)
FROM allergy_lists AS listed JOIN allergy_statements AS denial USING (patient)
WHERE listed.affirmed AND (
    denial.state = 'denied' AND denial.substance = listed.substance
    OR denial.state = 'none_known' AND NOT listed.intolerance AND coalesce(denial.kind = listed.kind, true)
    AND denial.spot >> 32 >= listed.spot >> 32
) GROUP BY ALL
UNION ALL SELECT patient, drug.substance, 'taken, with an allergy to ' || lower(allergy.allergen),
    allergy.spot, drug.spot
FROM drug_lists AS drug JOIN allergy_lists AS allergy USING (patient)
WHERE drug.state = 'current' AND allergy.affirmed AND (
    list_contains(string_split(drug.substance, ' + '), allergy.substance) OR covers(allergy.prefixes, drug.atc)
    OR starts_with(allergy.atc, 'J01C') AND starts_with(drug.atc, 'J01C')
)
UNION ALL SELECT patient, substance, 'stopped, and listed again in a later note', stop, taken
FROM drug_lists WHERE state = 'current' AND stop >> 32 < taken >> 32
UNION ALL SELECT patient, habit, 'recorded, and denied later', last_use, moment FROM habit_lists WHERE is_lapsed;

CREATE VIEW patient_contradictions AS
SELECT DISTINCT patient, subject, contradiction, note_date AS date, spot, {EVIDENCE}
FROM (
    SELECT note_date, spot, {EVIDENCE} FROM problem_statements
    UNION ALL SELECT note_date, spot, {EVIDENCE} FROM drug_mentions
    UNION ALL SELECT note_date, spot, {EVIDENCE} FROM allergy_statements
    UNION ALL SELECT note_date, opening + place(entity), {EVIDENCE} FROM habits JOIN notes USING (document)
) JOIN (SELECT *, unnest([one, other]) AS spot FROM conflicts) USING (spot)
"""
_PATIENTS = """
CREATE VIEW patient_patients AS
SELECT patient, count(opening) AS notes, count(*) - count(opening) AS failed_notes, min(note_date) AS first_date,
    max(note_date) AS last_date
FROM (SELECT patient, opening, note_date FROM notes UNION ALL BY NAME SELECT patient FROM unread)
WHERE patient IS NOT NULL GROUP BY patient
"""
_ORDERS = {
    "problems": "first_date, problem",
    "medications": "state != 'current', drug",
    "allergies": "state != 'present', allergen",
    "habits": "habit",
    "results": "test, date, spot",
    "timeline": "date, spot",
    "contradictions": "subject, contradiction, spot",
}
_WITH_SENTENCES = """
SELECT * EXCLUDE (spot, sentence_start_byte, sentence_end_byte, text),
    excerpt(text, sentence_start_byte, sentence_end_byte) AS sentence
FROM patient_{table} JOIN (SELECT document, text FROM documents) USING (document)
"""
TABLES = ("patients", *_ORDERS)


def summarise(run: Run, period: Period, only: Sequence[str] = ()) -> None:
    """After this, `query` gives each of `TABLES`."""
    order_notes(run, "patient", period)
    # Each join is written with the side to hold in memory on its right. Left to choose, DuckDB holds a copy of a
    # note's text for each of its facts.
    run.database.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
    if only:
        for table in ("notes", "unread"):
            run.rows(f"DELETE FROM {table} WHERE NOT coalesce(list_contains(?, patient), false)", [list(only)])
        if run.count("(SELECT patient FROM notes UNION SELECT patient FROM unread)") < len(set(only)):
            raise MednerError("a patient that you asked for has no note in this run, or none in this period")
    run.name_analytes()
    lists = (_PROBLEMS, _DRUG_MENTIONS, _MEDICATIONS, _ALLERGIES, _HABITS_AND_RESULTS)
    for script in (*lists, _TIMELINE, _CONTRADICTIONS, _PATIENTS):
        run.database.execute(script)


def unordered(table: str) -> str:
    """Sorting a large run's rows, with their sentences, takes longer than finding them."""
    return "FROM patient_patients" if table == "patients" else _WITH_SENTENCES.format(table=table)


def query(table: str) -> str:
    return f"{unordered(table)} ORDER BY {', '.join(filter(None, ['patient', _ORDERS.get(table)]))}"


def summaries(
    run: str | os.PathLike[str], patients: str | Sequence[str] = (), *, since: Day = None, until: Day = None
) -> dict[str, pandas.DataFrame]:
    """The tables of `medner patients`, by name: `patients`, `problems`, `medications`, `allergies`, `habits`,
    `results`, `timeline` and `contradictions`.

    Args:
        run: The output folder of `medner batch --format parquet`.
        patients: Only these patients. The default is all.
        since: The first day whose notes count.
        until: The last such day.
    """
    with open_run(run) as opened:
        summarise(opened, Period.of(since, until), [patients] if isinstance(patients, str) else list(patients))
        return {table: opened.database.execute(query(table)).df() for table in TABLES}
