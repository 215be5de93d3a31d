"""Problems, measurements and the timeline."""

import datetime
from collections.abc import Iterator

from medner.formats.frames import mention
from medner.labels import EVENTS, HAS
from medner.records.facts import Facts, Record, first_text, value_of


def problems(facts: Facts) -> Iterator[Record]:
    """A row a disorder. SYMPTOM is left out: it also covers normal findings ("exploración normal")."""
    for entity in facts.doc.labelled("DISO"):
        dates, durations = facts.details(entity, "Date"), facts.details(entity, "Duration")
        yield mention(entity, "problem") | {
            "status": entity.attributes.get("Status"),
            "site": first_text([head for _, head in facts.heads(entity, "Location_of")]),
            "date": value_of(dates[0], "timex") if dates else None,
            "duration": value_of(durations[0], "timex") if durations else None,
        }


def measurements(facts: Facts) -> Iterator[Record]:
    """A row a result, with what was measured."""
    for result in facts.doc.labelled("Result_or_Value"):
        for _, test in facts.heads(result, HAS[result.label]):
            values = {key: value_of(result, key) for key in ("comparator", "amount", "amount_max", "amounts", "unit")}
            yield mention(test, "test") | {"result": result.text, **values}


def timeline(facts: Facts) -> list[Record]:
    """A row for each event tied to a date or time: those with a calendar date first, in order, then the rest as
    written."""
    rows = [
        mention(event, "event")
        | {"label": event.label, "relation": relation, "when": time.text, "timex": value_of(time, "timex")}
        for time in facts.doc.labelled("Date", "Time")
        for relation, event in facts.heads(time, "Overlap", "Before", "After")
        if event.label in EVENTS
    ]
    return sorted(rows, key=lambda row: _sortable(row["timex"] or ""))


def _sortable(timex: str) -> str:
    if not timex[:4].isdigit():
        return "~"
    if timex[5:6] == "W" and timex[6:].isdigit():
        return datetime.date.fromisocalendar(int(timex[:4]), int(timex[6:]), 1).isoformat()
    return timex
