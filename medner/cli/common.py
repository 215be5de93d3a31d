"""The options that commands share, and the two output streams."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import Annotated

import typer

from medner.config import LISTS, SETTINGS, Config, configure
from medner.disk import decode

Command = Callable[..., None]
_PANEL = "Pipeline"


def _option(name: str) -> object:
    setting = SETTINGS[name]
    return typer.Option(setting.option, metavar=setting.metavar, help=setting.meaning, rich_help_panel=_PANEL)


# For the commands that take only some of the settings.
Lang = Annotated[str | None, _option("lang")]
Device = Annotated[str | None, _option("device")]
Model = Annotated[list[str] | None, _option("model")]
Lexicons = Annotated[list[str] | None, _option("lexicons")]
Systems = Annotated[list[str] | None, _option("systems")]
Rules = Annotated[list[str] | None, _option("rules")]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="A TOML file of settings; options win over it.", rich_help_panel=_PANEL)
]


def pipeline_options(command: Command) -> Command:
    """Give a command an option for each setting that has one. It reads them with `settings`."""
    options: dict[str, object] = {
        name: Annotated[(list[str] if name in LISTS else str) | None, _option(name)]
        for name, setting in SETTINGS.items()
        if setting.option
    } | {"config": ConfigFile}
    own = inspect.signature(command, eval_str=True).parameters.values()
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option) for name, option in options.items()
    ]

    @wraps(command)
    def run(**arguments: object) -> None:
        command(**{name: value for name, value in arguments.items() if name not in options})

    return _with_parameters(run, [*own, *added])


def option_groups(command: Command) -> Command:
    """Let commands share options. A parameter whose type is a dataclass becomes an option for each of its fields."""
    own = inspect.signature(command, eval_str=True).parameters
    groups = {name: own[name].annotation for name in own if hasattr(own[name].annotation, "__dataclass_fields__")}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    options: list[Parameter] = []
    for name, parameter in own.items():
        options += members[name].values() if name in groups else [parameter]

    @wraps(command)
    def run(**arguments: object) -> None:
        given = {name: group(**{key: arguments.pop(key) for key in members[name]}) for name, group in groups.items()}
        command(**given, **arguments)

    return _with_parameters(run, [option.replace(kind=Parameter.KEYWORD_ONLY) for option in options])


def _with_parameters(command: Command, parameters: list[Parameter]) -> Command:
    """Typer reads a command's options from its signature and annotations."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def settings(context: typer.Context) -> Config:
    """Those that the running command's options give, over those of its `--config` file."""
    given = {name: value for name, value in context.params.items() if value != ()}
    return configure(**{name: given[name] for name in ("config", *SETTINGS) if name in given})


def emit(data: str) -> None:
    """Data for standard output: UTF-8 with its line ends untouched, whatever the console's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(data.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def say(message: str) -> None:
    """Words for the person, on standard error."""
    print(message, file=sys.stderr, flush=True)


def argument_text(text: str) -> str:
    """`-` is standard input. Under a locale that is not UTF-8, an argument arrives as escaped bytes."""
    if text == "-":
        return decode(sys.stdin.buffer.read())
    return decode(os.fsencode(text)) if any("\udc80" <= letter <= "\udcff" for letter in text) else text
