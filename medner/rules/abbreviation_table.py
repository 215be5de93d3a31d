"""Tables of short forms: a row a sense, under the header `short, label, expansion` and any of the conditions."""

import csv
from pathlib import Path

from medner.disk import read_text
from medner.errors import MednerError
from medner.rules.schema import Abbreviation

_REQUIRED = ("short", "label", "expansion")
_CONDITIONS = ("after", "before", "near", "sections")
_MOST_ABOVE_HEADER = 50


def is_abbreviation_table(path: Path) -> bool:
    """An exception list may be saved under such a name too, but its lines have a slash."""
    if path.suffix.lower() not in (".tsv", ".csv"):
        return False
    lines = read_text(path).strip().splitlines()
    return bool(_header(lines)) or not {"/", "#"} & set("".join(lines[:1]))


def _header(lines: list[str]) -> tuple[int, str] | None:
    """The number of lines above it, such as a title, and the separator."""
    for above, line in enumerate(lines[:_MOST_ABOVE_HEADER]):
        for delimiter in "\t;,":
            if set(_REQUIRED) <= {name.strip(' "').lower() for name in line.split(delimiter)}:
                return above, delimiter
    return None


def read_abbreviation_table(path: Path) -> list[Abbreviation]:
    lines = read_text(path).splitlines(keepends=True)
    above, delimiter = _header([line.rstrip("\r\n") for line in lines]) or (0, "\t")
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
    header = [name.strip().lower() for name in next(reader, [])]
    if not set(_REQUIRED) <= set(header) <= {*_REQUIRED, *_CONDITIONS, ""}:
        raise MednerError(
            f"{path}, line {above + 1}: a table of abbreviations has the columns {', '.join(_REQUIRED)}, "
            f"and may have only {', '.join(_CONDITIONS)} besides"
        )
    rows = ((above + reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader)
    return [_sense(dict(zip(header, cells, strict=False)), path, line) for line, cells in rows if any(cells)]


def _sense(row: dict[str, str], path: Path, line: int) -> Abbreviation:
    return Abbreviation(
        id=f"{path.name}:{line}",
        place=f"{path}, line {line}",
        phrases=_options(row.get("short", "")),
        label=row.get("label", ""),
        expansion=row.get("expansion", ""),
        after=_options(row.get("after", "")),
        before=_options(row.get("before", "")),
        near=_options(row.get("near", "")),
        sections=_options(row.get("sections", "")),
    )


def _options(cell: str) -> list[str]:
    return [option.strip() for option in cell.split("|") if option.strip()] if cell else []
