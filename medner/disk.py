"""Text out of files, and whole files onto disk."""

import gzip
import io
import os
import re
import tomllib
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from medner.errors import MednerError
from medner.permissions import copy_access

_SAMPLE = 1 << 20
_LONGEST_LINE = 200_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WINDOWS = "sloppy-windows-1252"  # ftfy's, which has a character for every byte
_LEADS = re.compile("[ÂÃÎâï]")  # how the misreading of a Latin or Greek letter, a symbol or a byte-order mark starts
# Read as Windows-1252, the accented letters of DOS and old Mac text are signs in places where no word has them.
_BROKEN_WORD = re.compile(
    r"""[A-Za-z][\x81\x90‚¡¢£¤¥‡ŽŸ„ƒ] | (?<!\w)[\x90‚£‡œŽƒÖ][A-Za-z]{2} | [a-z]œ[a-t]  # "lesi¢n", "‚xito"
    | [A-Z]{2}[àçêîòÖ] | [A-Z][àéçêîòµ][A-Z] | \b[çéêîò][A-Z]{2}  # "LESIîN"
    | [a-z](?:—n|–[ao]s?|’as?)\b | [A-Za-z]{2}’[a-z]{3} | (?:\b[A-Za-z]{1,2}|[a-z]i)—[a-z] | [a-z]—[ .,]  # "lesi—n"
    """,
    re.VERBOSE,
)
_ACCENTED = re.compile("[a-z][á-ü]|[A-Z][Á-ÓÚÜáíóú]")
_KEEP_BYTES, _KEPT_BYTE = "surrogateescape", re.compile("[\udc80-\udcff]")
_SIGNATURES = {b"%PDF-": "a PDF", b"PK\x03\x04": "a zip, Word or Excel file", b"{\\rtf": "an RTF file"}


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252 as text, without a byte-order mark and with its line ends untouched.

    >>> decode("Alérgico, 1 a".encode() + "ño".encode("cp1252"))
    'Alérgico, 1 año'
    """
    encoding = _encoding(data)
    return repair(data.decode(encoding)).removeprefix("\ufeff") if encoding == _WINDOWS else data.decode(encoding)


def repair(text: str) -> str:
    """Undo the reading of UTF-8 as Windows-1252, which makes "Ã©" of "é"."""
    if not _LEADS.search(text):
        return text
    import ftfy

    return ftfy.fix_encoding(text)


def _encoding(data: bytes) -> str:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise MednerError(f"it is {kind}, not plain text; save it as text")
    # The threshold is out of reach, since a short text with one odd character would lose its right reading.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    possible = {name for reading in readings for name in reading.could_be_from_charset}
    if "utf_16" in possible and "\0" not in data.decode("utf_16"):
        return "utf_16"
    if b"\0" in data:
        raise MednerError("it has NUL bytes, so it is not text, or is UTF-16 without its mark; save it as UTF-8")
    if "utf_8" in possible:
        return "utf_8_sig"
    import ftfy.bad_codecs  # noqa: F401

    text = repair(data.decode(_WINDOWS))
    if len(_BROKEN_WORD.findall(text)) > len(_ACCENTED.findall(text)):
        raise MednerError("it seems to be in a DOS or old Mac encoding; save it as UTF-8")
    return _WINDOWS


def opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def text_lines(open_bytes: Callable[[], IO[bytes]]) -> Iterator[str]:
    """Stream a file too large to hold. Its encoding shows in the first stretch that is not plain ASCII."""
    try:
        encoding = _stream_encoding(open_bytes)
        with io.TextIOWrapper(open_bytes(), encoding, _KEEP_BYTES if encoding != "utf_16" else None, "") as stream:
            while line := stream.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise MednerError(f"it has a line of over {_LONGEST_LINE:,} characters")
                if line.isascii():
                    yield line
                elif encoding == _WINDOWS:
                    yield repair(line).removeprefix("\ufeff")
                else:
                    yield decode(line.encode(errors=_KEEP_BYTES)) if _KEPT_BYTE.search(line) else line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise MednerError("it is not a whole gzip file; is it cut short?") from None
    except UnicodeError:
        raise MednerError("its UTF-16 is damaged or cut short") from None


def _stream_encoding(open_bytes: Callable[[], IO[bytes]]) -> str:
    with open_bytes() as stream:
        sample = stream.read(_SAMPLE)
        if sample.startswith((b"\xff\xfe", b"\xfe\xff")):
            return "utf_16"
        encoding = _encoding(sample := sample + stream.readline(_SAMPLE))
        while sample.isascii() and (sample := stream.read(_SAMPLE) + stream.readline(_SAMPLE)):
            encoding = encoding if sample.isascii() else _encoding(sample)
    return encoding


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise MednerError(f"cannot read {path}: {error.strerror}") from None
    except MednerError as error:
        raise MednerError(f"cannot read {path}: {error}") from None


@contextmanager
def writing_whole(path: Path, partial: Path) -> Iterator[IO[bytes]]:
    """Write by way of `partial`, so that `path` is never seen half done. A file that is replaced keeps its mode."""
    try:
        with partial.open("wb") as stream:
            copy_access(path, partial)
            yield stream
        os.replace(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


@contextmanager
def saving(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that a user named, whole, making its folder if need be."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing_whole(path, path.with_name(f".{path.name}.{os.getpid()}.partial")) as stream:
            yield stream
    except OSError as error:
        raise MednerError(f"cannot write {path}: {error.strerror}") from None


def place_key(stem: str) -> str:
    """Names that macOS or Windows take for one file have one key."""
    return unicodedata.normalize("NFC", stem).casefold()


class Toml(dict[str, Any]):
    """A TOML file's content, which can tell where a key stands."""

    def __init__(self, path: Path) -> None:
        text = read_text(path)
        self.path, self._lines = path, text.split("\n")
        try:
            super().__init__(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"\(at line (\d+)", str(error))
            raise MednerError(
                f"{path}, line {line[1] if line else len(self._lines)}: not valid TOML: {error}"
            ) from None

    def lines_of(self, key: str, start: int = 1) -> list[int]:
        """The lines from `start` on that set `key` or open a table of that name; `start` itself if none does."""
        opens = re.compile(rf"\s*(\[\[?\s*)?{re.escape(key)}\s*[].=]")
        return [n for n, line in enumerate(self._lines[start - 1 :], start) if opens.match(line)] or [start]

    def place(self, key: str, start: int = 1) -> str:
        return f"{self.path}, line {self.lines_of(key, start)[0]}"
