"""One frozen, picklable Config for the library, the command line and workers."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from medner.errors import MednerError
from medner.text.files import Toml

Names = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

NO_MODEL = "none"
_CHOICES = {
    "nesting": ("nested", "outermost"),
    "device": ("auto", "cpu", "cuda"),
    "context": ("merged", "model", "rules"),
}


@dataclass(frozen=True)
class Config:
    """What decides a pipeline's output. docs/usage.md describes each setting."""

    lang: str = "es"
    model: tuple[str, ...] = ("default",)
    lexicons: tuple[str, ...] = ()
    systems: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    nesting: str = "nested"
    segmenter: str = "medner"
    context: str = "merged"
    device: str = "auto"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise MednerError(f"{name} must be one of {', '.join(choices)}")


_DEFAULTS = {field.name: field.default for field in fields(Config)}


def configure(config: str | os.PathLike[str] | None = None, **given: Any) -> Config:
    """Settings that are `given` and not None win over those in the TOML file `config`."""
    settings = _read(Path(config)) if config else {}
    if unknown := given.keys() - _DEFAULTS.keys():
        raise TypeError(f"there is no setting {unknown.pop()!r}")
    settings |= {name: value for name, value in given.items() if value is not None}
    if "systems" in settings:
        settings["systems"] = [name.strip() for listed in _names(settings["systems"]) for name in listed.split(",")]
    settings |= {name: _names(value) for name, value in settings.items() if isinstance(_DEFAULTS[name], tuple)}
    return Config(**settings)


def _names(value: Names) -> tuple[str, ...]:
    return (os.fspath(value),) if isinstance(value, str | os.PathLike) else tuple(os.fspath(name) for name in value)


def _read(path: Path) -> dict[str, Any]:
    """A file that the settings name is looked for beside them first."""
    settings = Toml(path)
    for name, value in settings.items():
        if name not in _DEFAULTS:
            close = difflib.get_close_matches(name, _DEFAULTS, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"the settings are {', '.join(_DEFAULTS)}"
            raise MednerError(f"{settings.place(name)}: there is no setting {name!r}; {advice}")
        several = isinstance(value, list) and isinstance(_DEFAULTS[name], tuple)
        if not all(isinstance(item, str) for item in (value if several else [value])):
            raise MednerError(f"{settings.place(name)}: {name} must be text in quotes")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise MednerError(f"{settings.place(name)}: {name} must be one of {', '.join(_CHOICES[name])}")
        if name in ("model", "lexicons", "rules"):
            settings[name] = [
                str(path.parent / item) if (path.parent / item).exists() else item for item in _names(value)
            ]
    return dict(settings)
