"""`medner batch`"""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import Annotated

import typer

from medner.batch.account import Summary
from medner.batch.run import Job, run_batch
from medner.cli import common
from medner.cli.job import JobOptions
from medner.cli.privacy import Deidentify, PrivacyOptions
from medner.config import Config
from medner.errors import MednerError
from medner.formats.registry import FORMATS
from medner.reading.notes import Status

_LOG_EVERY = 30  # seconds


@common.pipeline_options
@common.option_groups
def batch(
    context: typer.Context,
    options: JobOptions,
    privacy: PrivacyOptions,
    formats: Annotated[
        list[str] | None, typer.Option("--format", help=f"One or more of {', '.join(FORMATS)}. Default: brat.")
    ] = None,
    deidentify: Deidentify = False,
) -> None:
    """Annotate many notes. The same command again does only what is missing or stale."""
    settings = common.settings(context)
    if not deidentify and any(astuple(privacy)):
        raise MednerError("--surrogates, --policy, --key-file, --links and --hide-column need --deidentify")
    chosen = privacy.chosen(options.out, notes_only=False) if deidentify else None
    run_job(settings, options.job(formats or ["brat"], chosen, privacy.hide_column or ()))


def run_job(settings: Config, job: Job) -> None:
    """With progress, a closing summary and the exit status."""
    started = time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar() as progress:
        summary = run_batch(settings, job, progress)
    _summarise(summary, job, time.monotonic() - started)
    raise typer.Exit(1 if summary.counts[Status.FAILED] else 0)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal; a line now and then in a log."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: int, total: int | None) -> None:
            nonlocal last
            if time.monotonic() - last > _LOG_EVERY:
                last = time.monotonic()
                common.say(f"{done:,}{f' of {total:,}' if total else ''} notes done")

        yield log
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # No refreshing thread, since workers are forked from this process.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task = bar.add_task("Annotating", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)


def _summarise(summary: Summary, job: Job, seconds: float) -> None:
    """File names and ids can name patients, so a log gets each input's position instead."""
    for position, _, source, status, reason in summary.troubles:
        name = repr(source) if sys.stderr.isatty() else f"input {position}"
        common.say(f"{status}: {name}: {reason}")
    counts = ", ".join(
        f"{summary.counts[status]:,} {status}"
        for status in Status
        if summary.counts[status] or status == Status.WRITTEN
    )
    work = f"{summary.words:,} words in {seconds:.1f} s"
    common.say(f"{summary.counts.total():,} inputs: {counts}. {work}. Output is in {job.out}.")
    for choice in summary.choices:
        common.say(choice)
    if summary.remarked:
        common.say(f"{summary.remarked:,} of them had a date, or a part, that could not be read.")
    if summary.corrected:
        common.say(f"{summary.corrected:,} are as they were left in `medner review`, unless their text has changed.")
    if summary.absent and job.prune:
        common.say(f"Removed {summary.absent:,} notes that this input does not have.")
    elif summary.absent:
        common.say(f"It also keeps {summary.absent:,} notes of earlier runs; --prune removes them.")
    if summary.also_updated:
        common.say(f"Also brought up to date, since they were there: {', '.join(summary.also_updated)}.")
    for what, count in summary.lost.items():
        common.say(f"Left out of {what}: {count:,}.")
    if summary.report:
        common.say(f"{summary.report} names each input that was kept, skipped, failed or read in part, and why.")
