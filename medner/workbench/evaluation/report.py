"""An evaluation as one HTML page: scores, the confusion of labels, and every error in its context."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from medner.document import Entity
from medner.workbench.evaluation.confusion import confusion_plot
from medner.workbench.evaluation.figures import MEASURES, Rows, span
from medner.workbench.evaluation.mistakes import KINDS, Analysis, Mistake
from medner.workbench.evaluation.pages import note, page, table
from medner.workbench.evaluation.resampling import LEVEL
from medner.workbench.evaluation.scores import FLAT, OVERLAP, STRICT, TASKS, row_parts

SYSTEM, ANNOTATORS = ("reference", "prediction"), ("first annotator", "second annotator")
_CONTEXT = 50  # characters on each side


def report_page(rows: Rows, analysis: Analysis, about: str, sides: tuple[str, str] = SYSTEM) -> str:
    return page("medner evaluation", _parts(rows, analysis, about, sides))


def _parts(rows: Rows, analysis: Analysis, about: str, sides: tuple[str, str]) -> Iterator[str]:
    yield note(f"{about} This page quotes the texts, and is as private as they are.")
    yield from _scores_section(rows)
    yield from _agreement_section(rows)
    yield from _errors_section(analysis, sides)


def _scores_section(rows: Rows) -> Iterator[str]:
    yield "<h2>Scores</h2>"
    yield _scores(rows, {task: task for task in TASKS if task in rows or OVERLAP + task in rows}, "task")
    yield note(
        "Strict matching needs the label and the offsets; overlap, the label and one shared character. "
        f"Intervals are {LEVEL:.0%} bootstrap intervals over documents."
    )
    for task in TASKS:
        names = {name.removeprefix(OVERLAP) for name in rows if row_parts(name)[0] != FLAT and f"{task}/" in name}
        if labels := {row_parts(name)[2]: name for name in sorted(names) if row_parts(name)[1] == task}:
            shown = " open" if task == TASKS[0] and len(labels) <= 40 else ""
            yield f"<details{shown}><summary>{task.title()} by label</summary>"
            yield _scores(rows, labels, "label") + "</details>"
    flat = [(name, *_measures(row)) for name, row in rows.items() if name.startswith(FLAT)]
    yield "<details><summary>Flat entities, as seqeval scores them</summary>"
    yield table(["", "precision", "recall", "F1", "n"], flat) + "</details>"


def _agreement_section(rows: Rows) -> Iterator[str]:
    if kappas := {name: row for name, row in rows.items() if "kappa" in row}:
        yield "<h2>Agreement</h2>" + table(
            ["", "Cohen's kappa", "observed", "n"],
            (
                (name, "" if r["kappa"] is None else f"{r['kappa']:.3f}", f"{r['observed']:.3f}", f"{r['support']:,}")
                for name, r in kappas.items()
            ),
        )


def _errors_section(analysis: Analysis, sides: tuple[str, str]) -> Iterator[str]:
    yield "<h2>Confusion of labels</h2>" + confusion_plot(analysis.confusion, sides)
    yield note("Entities are paired by overlap, so the diagonal includes boundary errors. Shade: the share of the row.")
    yield "<h2>Errors by kind</h2>"
    yield table(list(KINDS), [[f"{count:,}" for count in analysis.counts().values()]])
    for kind, meaning in KINDS.items():
        groups = defaultdict(list)
        for mistake in analysis.mistakes:
            if mistake.kind == kind:
                groups[_heading(mistake, analysis)].append(mistake)
        yield f'<h3 id="{kind}">{kind.title()}: {sum(map(len, groups.values())):,}</h3>'
        yield note(f"{meaning.capitalize()}.")
        for heading, mistakes in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])):
            yield f'<details><summary>{escape(heading)}: {len(mistakes):,}</summary><table class="quotes">'
            yield f"<tr><th>document</th><th>{escape(sides[0])}</th><th>{escape(sides[1])}</th></tr>"
            yield from (_quoted(mistake, analysis) for mistake in mistakes)
            yield "</table></details>"


def _measures(row: Mapping[str, Any]) -> list[str]:
    return [*(f"{row.get(measure, 0):.3f}" for measure in MEASURES), f"{row.get('support', 0):,}"]


def _scores(rows: Rows, names: Mapping[str, str], what: str) -> str:
    compared = any("p" in row for row in rows.values())
    header = [what, "precision", "recall", "F1", "n", "F1 interval", "overlap F1"]
    lines = []
    for shown, name in names.items():
        strict, loose = rows.get(STRICT + name, {}), rows.get(OVERLAP + name, {})
        lines.append([shown, *_measures(strict), span(strict.get("f1_interval")), f"{loose.get('f1', 0):.3f}"])
        if "p" in strict:
            lines[-1] += [f"{strict['other_f1']:.3f}", f"{strict['difference']:+.3f}"]
            lines[-1] += [span(strict["difference_interval"], "+"), f"{strict['p']:.4f}"]
    if compared:
        header += ["other F1", "difference", "its interval", "p"]
    return table(header, lines)


def _heading(mistake: Mistake, analysis: Analysis) -> str:
    sides = [entity for entity in (mistake.wanted, mistake.found) if entity]
    if mistake.kind == "attribute":
        return " → ".join(" + ".join(analysis.marks(entity)) or "(none)" for entity in sides)
    return " → ".join(dict.fromkeys(entity.label for entity in sides))


def _quoted(mistake: Mistake, analysis: Analysis) -> str:
    text, sides = mistake.doc.text, (mistake.wanted, mistake.found)
    first = max(min(entity.start for entity in sides if entity) - _CONTEXT, 0)
    last = min(max(entity.end for entity in sides if entity) + _CONTEXT, len(text))

    def marked(entity: Entity | None) -> str:
        pieces, reached = ["…" if first > 0 else ""], first
        for start, end in entity.fragments if entity else ():
            pieces.append(f"{escape(text[reached:start])}<mark>{escape(text[start:end])}</mark>")
            reached = end
        tag = f"<small>{escape(' · '.join([entity.label, *analysis.marks(entity)]))}</small>" if entity else ""
        return f"<td>{''.join(pieces)}{tag}{escape(text[reached:last])}{'…' if last < len(text) else ''}</td>"

    where = f"{escape(mistake.doc.id or '')}<br>{mistake.entity.start}-{mistake.entity.end}"
    return f"<tr><td>{where}</td>{marked(sides[0])}{marked(sides[1])}</tr>"
