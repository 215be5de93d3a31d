"""A page for each patient, and their index."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from medner.patients.pages import plots
from medner.patients.pages.parts import Html, card, joined, page, soft, table, tag

Row = Mapping[str, Any]
Summary = Mapping[str, Sequence[Row]]

INDEX = "patients.html"
_CAUTION = "Read from the notes by medner, and not reviewed. Open a row to see its sentence."


def index_page(patients: Sequence[tuple[str, Row, int]]) -> str:
    """Each patient comes with the address of their page and their number of contradictions."""
    header = ("Patient", "Notes", "First note", "Last note", "Failed notes", "Contradictions")
    rows = (
        [
            tag("a", p["patient"], href=address),
            p["notes"],
            p["first_date"],
            p["last_date"],
            p["failed_notes"],
            conflicts,
        ]
        for address, p, conflicts in patients
    )
    return page("Patients", "medner", f"{len(patients):,} patients", [tag("section", table(header, rows), kind="wide")])


def patient_page(summary: Summary) -> str:
    [patient] = summary["patients"]
    cards = [
        _gaps(patient),
        _contradictions(summary["contradictions"]),
        card("Problems", [*map(_problem, summary["problems"])]),
        card("Medication", [*map(_medication, summary["medications"])]),
        card("Allergies", [*map(_allergy, summary["allergies"])], empty="The notes say nothing of allergies."),
        card("Habits", [*map(_habit, summary["habits"])], empty="The notes say nothing of tobacco or alcohol."),
        card("Results", _results(summary["results"]), "wide"),
        card("Timeline", _timeline(summary), "wide"),
    ]
    notes = "1 note" if patient["notes"] == 1 else f"{patient['notes']:,} notes"
    below = " · ".join(filter(None, (notes, _dates(patient), _CAUTION)))
    return page(f"Patient {patient['patient']}", tag("a", "All patients", href=f"../{INDEX}"), below, cards)


def _dates(row: Row) -> str:
    return " to ".join(dict.fromkeys(filter(None, (row["first_date"], row["last_date"]))))


def _badge(state: str) -> Html:
    return tag("span", state.replace("_", " "), kind=f"badge {state}")


def _quoted(row: Row) -> Html:
    before, mention, after = (row["sentence"] or row["mention"]).partition(row["mention"])
    source = " · ".join(filter(None, (f"note {row['document']}", row.get("date"))))
    return tag("blockquote", before, tag("mark", mention), after, " ", soft(source))


def _line(row: Row, name: object, *details: object, date: str | None) -> Html:
    return tag("details", tag("summary", tag("span", name), *details, tag("time", date)), _quoted(row))


def _gaps(patient: Row) -> Html | None:
    said = f"{patient['failed_notes']:,} of this patient's notes failed in the run. What they say is missing here."
    return card("Incomplete", [said], "wide warning") if patient["failed_notes"] else None


def _contradictions(rows: Sequence[Row]) -> Html | None:
    sides = defaultdict(list)
    for row in rows:
        sides[row["subject"], row["contradiction"]].append(_quoted(row))
    content = [joined([tag("h3", f"{subject}: {what}"), *quotes]) for (subject, what), quotes in sides.items()]
    return card("Contradictions", content, "wide warning") if content else None


def _problem(row: Row) -> Html:
    state = None if row["state"] == "affirmed" else _badge(row["state"])
    return _line(row, row["problem"], soft(row["icd10"], "code"), state, date=_dates(row))


def _medication(row: Row) -> Html:
    name = joined([row["drug"], " ", soft(row["regimen"])])
    return _line(row, name, _badge(row["state"]), date=_dates(row))


def _allergy(row: Row) -> Html:
    remark = ", ".join(filter(None, ("intolerance" * row["intolerance"], row["reaction"])))
    name = row["allergen"] or f"{row['kind'] or 'any'} allergies"
    return _line(row, name, soft(remark), _badge(row["state"]), date=_dates(row))


def _habit(row: Row) -> Html:
    return _line(row, row["habit"], soft(row["quantity"]), tag("span", row["state"], kind="badge"), date=row["date"])


def _results(rows: Sequence[Row]) -> list[Html]:
    """Values in different units never share a plot."""
    by_test = defaultdict(list)
    for row in rows:
        by_test[row["test"], row["unit"]].append(row)
    plotted, single = [], []
    for (test, unit), found in by_test.items():
        exact = [row for row in found if row["date"] and row["value"] is not None and not row["comparator"]]
        if len({row["date"] for row in exact}) < 2:
            single += [_line(row, test, tag("b", row["result"]), date=row["date"]) for row in found]
            continue
        lines = [[(r["date"], r[name]) for r in exact if r[name] is not None] for name in ("value", "second_value")]
        heading = tag("h3", test, " ", soft((unit or "").replace("[", "").replace("]", "")))
        values = [_line(row, row["result"], date=row["date"]) for row in reversed(found)]
        plotted.append(tag("div", heading, plots.series(test, lines), *values))
    return [*([tag("div", *plotted, kind="plots")] if plotted else []), *single]


def _timeline(summary: Summary) -> list[Html]:
    [patient] = summary["patients"]
    events = [_line(row, row["event"], soft(row["kind"]), date=row["date"]) for row in summary["timeline"]]
    if not (patient["first_date"] and (lanes := list(_lanes(summary, patient["last_date"])))):
        return events
    listed = tag("details", tag("summary", f"All {len(events):,} events, in order"), *events)
    key = tag("p", "Problems in red, from first to last record; drugs in green; procedures in purple.", kind="soft")
    return [key, plots.timeline(lanes, patient["first_date"], patient["last_date"]), listed]


def _lanes(summary: Summary, last_note: str) -> Iterator[plots.Lane]:
    for row in summary["problems"]:
        if row["first_date"]:
            yield plots.Lane("problem", row["problem"], row["first_date"], row["last_date"] or row["first_date"])
    for row in summary["medications"]:
        if last := last_note if row["state"] == "current" else row["last_date"]:
            yield plots.Lane("drug", row["drug"], row["first_date"] or last, last, row["state"])
    for row in summary["timeline"]:
        if row["kind"] == "procedure" and row["date"]:
            yield plots.Lane("procedure", row["event"], row["date"], row["date"])
