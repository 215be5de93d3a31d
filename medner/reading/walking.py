"""The files under a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from medner.errors import MednerError


class FolderEntry(NamedTuple):
    """A file, or a folder that was not entered."""

    name: str  # its path from the top, with "/"
    is_folder: bool = False
    error: str = ""  # why the folder could not be read


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in name.split("/"))


def walk(folder: Path, enters: Callable[[Path], bool] = lambda folder: True, prefix: str = "") -> Iterator[FolderEntry]:
    """In order of name. Links to folders are not followed."""
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        yield FolderEntry(prefix, True, error.strerror or "it cannot be opened")
        return
    for name in names:
        path = os.path.join(folder, name)
        if not os.path.isdir(path):
            yield FolderEntry(prefix + name)
        elif os.path.islink(path) or not enters(Path(path)):
            yield FolderEntry(prefix + name, True)
        else:
            yield from walk(Path(path), enters, f"{prefix}{name}/")


def visible_files(path: Path) -> Iterator[Path]:
    """A file itself, or all of a folder's but the hidden ones. A folder that cannot be read is an error."""
    if not path.is_dir():
        yield path
        return
    for entry in walk(path, lambda folder: not is_hidden(folder.name)):
        if entry.error:
            raise MednerError(f"cannot read {path / entry.name}: {entry.error}")
        if not entry.is_folder and not is_hidden(entry.name):
            yield path / entry.name
