"""The names of columns, and the other words of files, from rules/file-words.toml."""

from dataclasses import dataclass

from medner.disk import Toml
from medner.resources import data_folder
from medner.validation import checked


@dataclass(frozen=True)
class FileWords:
    about_the_folder: list[str]
    seed_column: list[str]
    yes: list[str]
    note_columns: dict[str, list[str]]
    term_columns: dict[str, list[str]]
    snomed_tags: dict[str, list[str]]


_FILE = Toml(data_folder("rules") / "file-words.toml")
FILE_WORDS = checked(FileWords, _FILE, _FILE)
