"""Delimited text as spreadsheets save it: the encoding, the dialect, the header and the numbers."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import clevercsv

from viewmatch.errors import SourceError
from viewmatch.media.limits import MAX_MANIFEST_BYTES

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 100
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
SURE_DECIMAL_COMMA = re.compile(r'(?:^|[;\t|])[ "+-]*(?:0,\d+|\d+,(?:\d\d?|\d{4,}))[ "]*(?:$|[;\t|])', re.MULTILINE)


class Table:
    """The rows under the first line that names the column `key`. Names of columns are in lower case."""

    def __init__(self, path: Path, key: str) -> None:
        text = _read_text(path)
        self._lines = io.StringIO(text)
        self._header_row, header = _find_header(self._lines, key)
        # The header alone decides: rows are full of decimal commas, backslashes and apostrophes that mean no dialect.
        dialect = clevercsv.Detector().detect(header, delimiters=list(DELIMITERS))
        self._delimiter = (dialect and dialect.delimiter) or ","
        self._decimal_commas = self._delimiter != "," and bool(SURE_DECIMAL_COMMA.search(text))
        self.columns = [name.strip().lower() for name in next(self._reader(iter([header])))]
        if key not in self.columns:
            raise SourceError(f"row {self._header_row}: the header mixes separators, so it has no column {key!r}")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with the number that a spreadsheet shows beside it."""
        number = self._header_row
        try:
            for number, row in enumerate(self._reader(self._lines), self._header_row + 1):
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield number, cells
        except csv.Error as error:
            raise SourceError(f"row {number + 1}: a quotation mark is out of place ({error})") from None

    def number(self, text: str) -> float:
        """A number with a decimal point or comma. One that could as well hold a thousands separator is refused."""
        plain = text.replace("−", "-").removesuffix("°").strip()
        if not NUMBER.fullmatch(plain):
            raise SourceError(f"{text[:40]!r} is not a plain number, such as 12.5")
        if grouped := MAYBE_THOUSANDS.fullmatch(plain):
            is_comma = grouped[1] == ","
            if is_comma != self._decimal_commas and not (is_comma and self._delimiter == ";"):
                raise SourceError(f"{text!r} is ambiguous; write {plain.replace(grouped[1], '')} or {plain}0")
        return float(plain.replace(",", "."))

    def _reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)


def _read_text(path: Path) -> str:
    if (size := path.stat().st_size) > MAX_MANIFEST_BYTES:
        raise SourceError(f"the manifest has {size / 1e6:.0f} MB; the limit is {MAX_MANIFEST_BYTES // 10**6} MB")
    decoded = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise SourceError("the manifest's encoding is not clear; save it as CSV in UTF-8")
    return str(decoded).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _find_header(lines: Iterator[str], key: str) -> tuple[int, str]:
    names_key = re.compile(rf'(^|[{DELIMITERS}])[\s"]*{key}[\s"]*($|[{DELIMITERS}])', re.IGNORECASE)
    for number, line in zip(range(1, MAX_TITLE_LINES + 1), lines, strict=False):
        if len(line) < csv.field_size_limit() and names_key.search(line):
            return number, line
    raise SourceError(f"the manifest has no header with a column named {key!r}")
