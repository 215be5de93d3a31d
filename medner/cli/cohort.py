"""`medner cohort`"""

from pathlib import Path
from typing import Annotated

import typer

from medner.cli import common
from medner.config import Config, configure
from medner.formats.tables import spreadsheet_rows

RunFolder = Annotated[Path, typer.Argument(help="The output folder of a batch run with --format parquet.")]
Since = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Only notes of this day or later.")]
Until = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Only notes of this day or earlier.")]


def say_corrected(notes: int) -> None:
    if notes:
        common.say(f"{notes:,} notes count as they were left in `medner review`.")


def cohort(
    run: RunFolder,
    having: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="CRITERION",
            help="A term, drug class, code or threshold that must hold. Repeat it for several; A|B takes either.",
        ),
    ] = None,
    lacking: Annotated[list[str] | None, typer.Option("--without", metavar="CRITERION", help="Must not hold.")] = None,
    by: Annotated[str, typer.Option(metavar="document|patient", help="What to select.")] = "document",
    since: Since = None,
    until: Until = None,
    ever: Annotated[bool, typer.Option("--ever", help="Count drugs and habits that have since ended.")] = False,
    latest: Annotated[bool, typer.Option("--latest", help="A threshold looks only at the latest result.")] = False,
    descendants: Annotated[
        bool, typer.Option("--descendants", help="A code also stands for those below it in --lexicon.")
    ] = False,
    lang: common.Lang = None,
    lexicons: common.Lexicons = None,
    config: common.ConfigFile = None,
) -> None:
    """List the notes or patients that meet some criteria and not others, as CSV with the evidence."""
    from medner.patients.history import Period
    from medner.patients.run import open_run
    from medner.patients.selection import COLUMNS, Cohort, Question

    settings = configure(config, lang=lang, lexicons=lexicons)
    spoken = settings.lang if lang or settings.lang != Config.lang else None
    having, lacking = ([common.argument_text(text) for text in texts or ()] for texts in (having, lacking))
    question = Question(
        having, lacking, by, Period.of(since, until), ever, latest, spoken, settings.lexicons, descendants
    )
    with open_run(run, may_be_earlier=True) as opened:
        say_corrected(opened.corrected)
        found = Cohort(opened, question)
        width = len(f"{found.steps[0].kept:,}")
        for step in found.steps:
            common.say(f"{step.kept:>{width},}  {step.criterion}: {step.meaning}")
        common.emit(spreadsheet_rows([COLUMNS]).decode())
        for rows in found.rows():
            common.emit(spreadsheet_rows(rows).decode())
    common.say(" ".join([f"{found.size:,} {by}s.", *found.remarks]))
