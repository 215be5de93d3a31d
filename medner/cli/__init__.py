"""The `medner` command."""

import gc
import io
import sys
import traceback

import typer

from medner.cli import (
    annotate,
    batch,
    cohort,
    common,
    compare,
    corpus,
    deidentify,
    evaluate,
    info,
    lexicon,
    medspaner,
    patients,
    report,
    review,
    screen,
    serve,
    terms,
    train,
)
from medner.errors import MednerError, describe

app = typer.Typer(
    help="Turn medical text into entities, codes, negation, time, doses and relations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    annotate.annotate,
    batch.batch,
    deidentify.deidentify,
    lexicon.link,
    cohort.cohort,
    patients.patients,
    report.report,
    train.train,
    info.info,
    serve.serve,
):
    app.command()(command)
app.command(add_help_option=False, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})(
    medspaner.medspaner
)
for commands in (evaluate.app, compare.app, terms.app, screen.app, review.app):
    app.add_typer(commands)
app.add_typer(corpus.app, name="corpus")
app.add_typer(lexicon.app, name="lexicon")
app.add_typer(info.rules_app, name="rules")


def main() -> None:
    gc.set_threshold(20_000)  # Python's 700 has it walk the lexicons again and again, for a twentieth of a run
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for tables on a console that lacks a character
    try:
        app(prog_name="medner")
    except MednerError as error:
        common.say(f"medner: {error}" + (f". {error.private}" if error.private and sys.stderr.isatty() else ""))
        sys.exit(2)
    except Exception as error:
        # The frames say where; the message is left out, since it may quote a note.
        common.say("".join(traceback.format_tb(error.__traceback__)) + f"medner: unexpected {describe(error)}")
        sys.exit(2)
