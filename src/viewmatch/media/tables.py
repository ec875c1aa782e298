"""Delimited text as spreadsheets save it: the encoding, the dialect, the header and the numbers.

A table may have commas, semicolons, tabs or bars between its cells, decimal commas, any letter case and stray spaces in
its header, empty rows, and a title of up to 100 lines above the header.

Valid UTF-8, and UTF-16 with its byte-order mark, are read as such. All else is read as Windows-1252, or in the code
page that `VIEWMATCH_CODE_PAGE` names. Without that, a file in another script is usually refused, but one in another
Latin code page, such as 1250, is read with some wrong letters.
"""

import codecs
import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from viewmatch.errors import SourceError
from viewmatch.media.limits import MAX_MANIFEST_BYTES

CODE_PAGE_VARIABLE = "VIEWMATCH_CODE_PAGE"
OTHER_SCRIPT = re.compile(r"[^\x00-\x7f\s…–—]{3}|[ƒ‚].[ƒ‚]")
"""Western text has an accent here and there. Cyrillic, Greek or Japanese, misread as Western, has them in a row."""
DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 100
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
SURE_THOUSANDS = re.compile(
    r"[+-]?\d{1,3}(?:(\s|')\d{3})+(?:[.,]\d+)?|[+-]?\d{1,3}([.,])\d{3}(?:\2\d{3})*(?!\2)[.,]\d+"
)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
SURE_DECIMAL_COMMA = re.compile(r'(?:^|[;\t|])[ "+-]*(?:0,\d+|\d+,(?:\d\d?|\d{4,}))[ "]*(?:$|[;\t|])', re.MULTILINE)


class Table:
    """The rows under the first line that names the column `key`. Names of columns are in lower case."""

    def __init__(self, path: Path, key: str) -> None:
        text = read_text(path)
        self._lines = io.StringIO(text)
        self._header_row, header, self._delimiter = _find_header(self._lines, key)
        self._decimal_commas = self._delimiter != "," and bool(SURE_DECIMAL_COMMA.search(text))
        names = next(csv.reader([header], delimiter=self._delimiter, skipinitialspace=True))
        self.columns = [name.strip().lower() for name in names]
        if key not in self.columns:
            raise SourceError(f"row {self._header_row}: the header mixes separators, so it has no column {key!r}")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with the number that a spreadsheet shows beside it."""
        number = self._header_row
        # Unless it is strict, a quotation mark left open swallows all later rows without a word.
        reader = csv.reader(self._lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        try:
            for number, row in enumerate(reader, self._header_row + 1):
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield number, cells
        except csv.Error as error:
            raise SourceError(f"row {number + 1}: a quotation mark is out of place ({error})") from None

    def number(self, text: str) -> float:
        """A number with a decimal point or comma. One that could as well hold a thousands separator is refused."""
        plain = text.replace("−", "-").removesuffix("°").strip()
        if grouped := SURE_THOUSANDS.fullmatch(plain):
            return float(re.sub(r"[\s']", "", plain.replace(grouped[1] or grouped[2], "")).replace(",", "."))
        if not NUMBER.fullmatch(plain):
            raise SourceError(f"{text[:40]!r} is not a plain number, such as 12.5")
        if grouped := MAYBE_THOUSANDS.fullmatch(plain):
            is_comma = grouped[1] == ","
            if is_comma != self._decimal_commas and not (is_comma and self._delimiter == ";"):
                raise SourceError(f"{text!r} is ambiguous; write {plain.replace(grouped[1], '')} or {plain}0")
        return float(plain.replace(",", "."))


def read_text(path: Path) -> str:
    if (size := path.stat().st_size) > MAX_MANIFEST_BYTES:
        raise SourceError(f"the manifest has {size / 1e6:.0f} MB; the limit is {MAX_MANIFEST_BYTES // 10**6} MB")
    return _decode(path.read_bytes()).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decode(content: bytes) -> str:
    with suppress(UnicodeDecodeError):
        return content.decode("utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8")
    code_page = os.environ.get(CODE_PAGE_VARIABLE)
    with suppress(LookupError, ValueError):
        text = content.decode(code_page or "cp1252")
        if code_page or not OTHER_SCRIPT.search(text):
            return text
    raise SourceError(
        f"the manifest is neither UTF-8 nor {code_page or 'Western'}; "
        f"save it as CSV UTF-8, or set {CODE_PAGE_VARIABLE} to its code page, such as cp1251"
    )


def _find_header(lines: Iterator[str], key: str) -> tuple[int, str, str]:
    """Its row, its text and its separator, which is the one beside `key`: rows are full of decimal commas."""
    names_key = re.compile(rf'(^|[{DELIMITERS}])[\s"]*{key}[\s"]*($|[{DELIMITERS}])', re.IGNORECASE)
    for number, line in zip(range(1, MAX_TITLE_LINES + 1), lines, strict=False):
        if len(line) < csv.field_size_limit() and (found := names_key.search(line)):
            return number, line, found[2] or found[1] or ","
    raise SourceError(f"the manifest has no header with a column named {key!r}")
