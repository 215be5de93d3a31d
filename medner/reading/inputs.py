"""What `--in` names, as notes."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from medner.errors import MednerError
from medner.permissions import allowed_mode, creating_within
from medner.reading import rows
from medner.reading.documents import FIRST_CHOICES, OTHERS
from medner.reading.file_words import FILE_WORDS
from medner.reading.folders import file_inputs, input_names, zip_inputs
from medner.reading.notes import Inputs, Outcome, Status
from medner.reading.walking import is_hidden


def open_inputs(origin: Path, out: Path, columns: rows.Columns) -> Inputs:
    """The notes of a file, table, zip or folder. Nothing under `out` is read."""
    if not origin.exists():
        raise MednerError(f"{origin} does not exist")
    if not origin.is_dir():
        if rows.is_table(origin.name):
            return rows.table_inputs(origin.parent, [origin.name], columns)
        return zip_inputs(origin) if origin.suffix.lower() == ".zip" else file_inputs(origin, out)
    return _folder_of_tables(origin, out, columns) or file_inputs(origin, out)


def _folder_of_tables(folder: Path, out: Path, columns: rows.Columns) -> Inputs | None:
    """None for a folder of documents, where a table is more likely their index than more notes."""
    tables, others, documents = [], [], 0
    for name in input_names(folder, out):
        if isinstance(name, Outcome):
            others.append(name)
        elif is_hidden(name) or Path(name).stem.lower() in FILE_WORDS.about_the_folder:
            others.append(Outcome("", name, Status.SKIPPED, "a hidden file, or one about the folder"))
        elif rows.is_table(name):
            tables.append(name)
        elif Path(name).suffix.lower() in FIRST_CHOICES:
            return None
        else:
            documents += Path(name).suffix.lower() in OTHERS
            others.append(Outcome("", name, Status.SKIPPED, "not a table, in a folder of tables"))
    if not tables or documents >= len(tables):
        return None
    if out.resolve() == folder.resolve():
        raise MednerError("a folder of tables cannot also be the output folder, whose tables would be read as notes")
    return rows.table_inputs(folder, tables, columns, others)


def input_files(origin: Path, out: Path) -> Iterator[Path]:
    """The files that notes may be read from."""
    if not origin.is_dir():
        return iter([origin])
    return (origin / name for name in input_names(origin, out) if isinstance(name, str) and not is_hidden(name))


def private_as(origins: Iterable[Path], out: Path) -> AbstractContextManager[None]:
    """Within it, nothing that is created is more readable than the files at or under `origins`."""
    return creating_within(allowed_mode((file for origin in origins for file in input_files(origin, out)), out))
