"""A table's rows, as text."""

import datetime
import json
import re
from decimal import Decimal
from typing import Any

from medner.disk import decode

ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)  # what a spreadsheet makes of a long id
NOT_TEXT = "\0"  # in place of a cell of binary data

Row = tuple[int, list[str]]  # its number in the file, and its cells


class Unreadable(list[str]):
    """In place of a row's cells."""

    def __init__(self, reason: str) -> None:
        super().__init__()
        self.reason = reason


def cell_text(cell: Any) -> str:
    """A typed cell as text; whole numbers have no ".0"."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bytes):
        return decode(cell)
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    if isinstance(cell, list) and all(isinstance(line, str) for line in cell):
        return "\n".join(cell)
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, Decimal):  # Oracle's numbers are exported with ten decimal places
        return str(int(cell)) if cell == int(cell) else format(cell, "f")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)
