"""`medner review`, `medner precision` and `medner teach`"""

from contextlib import closing
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from medner.cli import common
from medner.cli.serve import LOOPBACK, Host, Port, run_server, token_for
from medner.config import AUTO, Config
from medner.errors import MednerError
from medner.formats.tables import spreadsheet_rows
from medner.pipeline.assembly import assemble
from medner.pipeline.deferred import DeferredPipeline
from medner.pipeline.runner import Pipeline
from medner.rules.loading import languages

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="PATH", help="A batch's output, or a folder of notes.")]
_SAMPLE_SIZE = 100
_REPORT_EVERY = 1000  # notes


class Order(StrEnum):
    GIVEN = "given"
    UNSURE = "unsure"


@app.command()
@common.pipeline_options
def review(
    context: typer.Context,
    folder: Folder,
    order: Annotated[
        Order, typer.Option(help="`unsure` reads every note, and puts the least sure first.")
    ] = Order.GIVEN,
    sample: Annotated[int | None, typer.Option(min=1, help="Draw this many facts, to answer right or wrong.")] = None,
    evidence: Annotated[
        Path | None, typer.Option(help="Draw the sample from this CSV of `medner cohort` instead.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed draws the same sample.")] = 1,
    port: Port = 8000,
    host: Host = LOOPBACK,
) -> None:
    """Check and correct notes in the browser. Each change is saved at once, in PATH/reviewed."""
    from medner.review.queue import ReviewQueue
    from medner.review.samples import Samples

    token = token_for(host)
    queue = ReviewQueue(DeferredPipeline(_settings(context, folder), partial(_load, folder)), folder)
    with closing(queue.store):
        if evidence or sample or order is Order.UNSURE:
            queue.pipeline()  # or its failure would look like each note's
        if evidence:
            Samples(folder).of_evidence(queue, sample or _SAMPLE_SIZE, seed, evidence)
        elif sample:
            Samples(folder).of_facts(queue, sample, seed)
        if order is Order.UNSURE:
            queue.put_least_sure_first(_report)
        common.say(f"Your work is saved in {queue.store.folder}. Ctrl-C stops the review.")
        run_server(queue.config, host, port, token, review=queue)


def _settings(context: typer.Context, folder: Path) -> Config:
    """A run's language is taken over. Its other settings are not, since they can name code to run."""
    from medner.review.sources import run_in

    settings, run = common.settings(context), run_in(folder)
    is_open = not (context.params["lang"] or context.params["config"])
    return replace(settings, lang=run.lang) if run and is_open and run.lang in (AUTO, *languages()) else settings


def _load(folder: Path, config: Config) -> Pipeline:
    """Another pipeline than a Parquet run's would show facts that the run does not have."""
    from medner.review.sources import run_in

    pipeline, run = assemble(config), run_in(folder)
    if run and "parquet" in run.formats and not run.is_lossless and run.fingerprints != pipeline.fingerprints:
        raise MednerError(
            "this run was made with another model, lexicon or rules, and its Parquet cannot be reviewed without them; "
            "give the options that the batch had, or run it again with --format parquet,jsonl"
        )
    return pipeline


def _report(done: int, total: int) -> None:
    if done % _REPORT_EVERY == 0:
        common.say(f"{done:,} of {total:,} notes weighed")


@app.command()
def precision(folder: Folder) -> None:
    """Print, as CSV, how many of the facts in each sample were right, with a 95% interval."""
    from medner.review.samples import Samples

    samples = Samples(folder)
    if not samples.names():
        raise MednerError(f"{folder} has no sample; draw one with `medner review {folder} --sample 100`")
    rows: list[list[object]] = [["sample", "table", "concept", "right", "judged", "precision", "low", "high"]]
    for name in sorted(samples.names()):
        sample = samples.load(name)
        for row in sample["results"]:
            shares = [f"{share:.3f}" for share in (row["precision"], row["low"], row["high"])]
            rows.append([name, row["table"] or "all", row["concept"] or "all", row["right"], row["judged"], *shares])
        if waiting := sum(question["answer"] is None for question in sample["questions"]):
            common.say(f"{name}: {waiting} of {len(sample['questions'])} are not answered yet.")
    common.emit(spreadsheet_rows(rows).decode())


@app.command()
def teach(folder: Folder) -> None:
    """Turn a review's corrections into terms and rules for the next run."""
    from medner.review import teaching

    learned, settings = teaching.teach(folder)
    counts = f"{len(learned.terms)} terms, {len(learned.exclusions)} exceptions and {len(learned.sentences)} rules"
    common.say(f"{counts} for single sentences are in {settings.parent}.")
    if learned.withheld:
        common.say(f"{learned.withheld} corrections teach nothing, since they may not hold in other notes.")
    common.say(f"Read them, and then run with --config {settings}")
