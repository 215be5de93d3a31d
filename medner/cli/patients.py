"""`medner patients`"""

from pathlib import Path
from typing import Annotated

import typer

from medner.cli import common
from medner.cli.cohort import RunFolder, Since, Until, say_corrected
from medner.errors import MednerError

_MOST_PAGES = 1_000  # that are written unasked
_MOST_IN_CSV = 10_000  # patients; the tables of more would soon pass the rows that a spreadsheet holds


def patients(
    run: RunFolder,
    out: Annotated[Path | None, typer.Option(help="The folder to write to. Default: patients/, in the run's.")] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="csv|parquet|html",
            help="Default: csv, and html for up to 1,000 patients; parquet for over 10,000.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option("--patient", metavar="ID", help="Only this patient. Repeat it for several.")
    ] = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Write each patient's problems, medication, allergies, habits, results and timeline, as tables and pages."""
    from medner.patients.history import Period
    from medner.patients.pages.patient import INDEX
    from medner.patients.run import open_run
    from medner.patients.summary import summarise
    from medner.patients.writing import FORMATS, write_summaries

    out = out or run / "patients"
    wanted = [name.strip().lower() for listed in formats or () for name in listed.split(",")]
    if unknown := [name for name in wanted if name not in FORMATS]:
        raise MednerError(f"there is no format {unknown[0]!r}; the formats are {', '.join(FORMATS)}")
    with open_run(run) as opened:
        say_corrected(opened.corrected)
        summarise(opened, Period.of(since, until), [common.argument_text(name) for name in only or ()])
        count, incomplete = opened.count("patient_patients"), opened.count("patient_patients WHERE failed_notes > 0")
        contradictions = opened.count("conflicts")
        wanted = wanted or ["csv" if count <= _MOST_IN_CSV else "parquet", *["html"] * (count <= _MOST_PAGES)]
        write_summaries(opened, out, wanted)
    common.say(f"{count:,} patients, {contradictions:,} contradictions. Wrote {', '.join(wanted)} to {out}.")
    if incomplete:
        common.say(f"{incomplete:,} patients have a note that failed, so their summaries may lack something.")
    common.say(f"Open {out / INDEX}." if "html" in wanted else "--format html writes a page for each patient.")
