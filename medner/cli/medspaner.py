"""`medner medspaner`: MEDSPANER's flags and config.conf, as a Config."""

import argparse
import configparser
import re
from pathlib import Path
from typing import Any

import typer

from medner.batch.run import Job
from medner.batch.workers import Renderer
from medner.cli import common, medspaner_conventions
from medner.cli.batch import run_job
from medner.config import configure
from medner.disk import read_text
from medner.errors import MednerError
from medner.formats.registry import Shard
from medner.labels import TEMPORAL
from medner.pipeline.assembly import assemble
from medner.reading.file_words import FILE_WORDS
from medner.reading.folders import file_inputs
from medner.reading.notes import Note, Status

_LABELS = {
    "neu": ("ANAT", "CHEM", "DEVI", "DISO", "LIVB", "PHYS", "PROC"),
    "temp": TEMPORAL,
    "drg": ("Dose", "Form", "Route"),
    "misc": ("CONC", "Food", "Observation", "Quantifier_or_Qualifier", "Result_or_Value"),
    "neg": ("Neg_cue", "Spec_cue"),
}
_BOOLEANS = {**configparser.ConfigParser.BOOLEAN_STATES, **dict.fromkeys(FILE_WORDS.yes, True), "": False}
_SWITCHES = (*_LABELS, "att", "nest")
_CHOICES = {"norm": ("umls", "snomed", "omop"), "out": ("ann", "json")}
_KEYS = (*_SWITCHES, *_CHOICES, "input", "exc", "lex")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("medner medspaner", description=medspaner.__doc__, allow_abbrev=False)
    for name in ("input", "conf", "exc", "lex"):
        parser.add_argument(f"-{name}", f"--{name}")
    for name in _SWITCHES:
        parser.add_argument(f"-{name}", f"--{name}", action="store_true", default=None)
    for name, choices in _CHOICES.items():
        parser.add_argument(f"-{name}", f"--{name}", type=str.lower, choices=choices)
    parser.add_argument(
        "--lexicon", action="append", default=[], help="an added lexicon or a table, as in other commands"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace .ann files that medner did not write")
    return parser


def _read_conf(path: Path) -> dict[str, Any]:
    text, parser = read_text(path), configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string("\n".join(text.splitlines()))
        written = dict(parser.items("config"))
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [[1]])[0][0]
        raise MednerError(
            f"{path}, line {line}: not a MEDSPANER configuration, which has `key = value` lines under [config]"
        ) from None
    settings: dict[str, Any] = {}
    for key, value in written.items():
        line = next(
            n
            for n, row in enumerate(text.splitlines(), 1)
            if re.match(rf"\s*{re.escape(key)}\s*[=:]", row, re.IGNORECASE)
        )
        switch = _BOOLEANS.get(value.lower())
        if key not in _KEYS:
            raise MednerError(f"{path}, line {line}: there is no setting {key!r}; the settings are {', '.join(_KEYS)}")
        if key in _SWITCHES and switch is None:
            raise MednerError(f"{path}, line {line}: {key} must be true or false")
        if key in _CHOICES and switch is not False and value.lower() not in _CHOICES[key]:
            raise MednerError(f"{path}, line {line}: {key} must be one of {', '.join(_CHOICES[key])}")
        if key in _SWITCHES or switch is False:
            settings[key] = switch
        else:
            beside = path.parent / value
            settings[key] = value.lower() if key in _CHOICES else str(beside) if beside.exists() else value
    return settings


def medspaner(context: typer.Context) -> None:
    """Take MEDSPANER's flags and config.conf. Each .ann goes beside its text; JSON goes to standard output."""
    flags = vars(_parser().parse_args(context.args))
    options: dict[str, Any] = {"neu": True} | (_read_conf(Path(flags["conf"])) if flags["conf"] else {})
    options |= {name: value for name, value in flags.items() if value is not None}
    labels = [label for name, listed in _LABELS.items() if options.get(name) for label in listed]
    if not (options.get("input") and labels):
        raise MednerError("give -input, and at least one of -neu, -temp, -drg, -misc and -neg")
    lexicon = options.get("lex")
    settings = configure(
        labels=labels,
        nesting="nested" if options.get("nest") else "outermost",
        rules=[*([options["exc"]] if options.get("exc") else []), medspaner_conventions.RULES],
        headings="marked",
        stages=medspaner_conventions.STAGE,
        systems=options.get("norm") or "none",
        lexicons=options["lexicon"]
        + ([lexicon] if isinstance(lexicon, str) and lexicon.endswith((".dsv", ".tsv", ".csv")) else []),
    )
    if options.get("norm") in ("snomed", "omop") and not settings.lexicons:
        raise MednerError(
            f"-norm {options['norm']} needs your own terminology: medner lexicon add it, and name it with --lexicon"
        )
    origin = Path(str(options["input"]))
    if not origin.exists():
        raise MednerError(f"{origin} does not exist")
    folder = origin if origin.is_dir() else origin.parent
    if options.get("out") != "json":
        run_job(settings, Job(origin, folder, ["ann"], overwrite=options["overwrite"]))
    _print_json(Renderer(assemble(settings), ["medspaner"], (), Shard()), origin, folder)


def _print_json(render: Renderer, origin: Path, folder: Path) -> None:
    failed = False
    for position, item in enumerate(file_inputs(origin, folder).items, 1):
        if isinstance(item, Note):
            [result] = render([item])
            reason = result.failure
            common.emit("" if reason else b"".join(result.renderings["medspaner"].files.values()).decode())
        else:
            reason = item.reason if item.status == Status.FAILED else ""
        if reason:
            failed = True
            common.say(f"failed: input {position}: {reason}")
    raise typer.Exit(int(failed))
