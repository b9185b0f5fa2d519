#!/usr/bin/python3 -I
"""xlsx_to_csv.py WORKBOOK SHEET OUT: one sheet as CSV, with the units from its number formats, such as a currency.

SHEET may be empty if only one has content. An error in the workbook is printed, and the exit status is 2.
"""

import csv
import datetime
import decimal
import re
import sys
import warnings
import zipfile
from typing import Any

import openpyxl  # type: ignore[import]

MOST_UNPACKED_MIB = 64
MOST_CELLS = 5_000_000


class Refused(Exception):
    pass


def unit_in(number_format: str) -> tuple[str, str]:
    """The text that a format such as '[$€-407] #,##0.00"/h"' shows before and after the number."""
    tokens = re.findall(r'\[\$[^]]*]|\[[^]]*]|"[^"]*"|[\\_*].|General|E[+-]|.', number_format.split(";")[0])
    sides = ["", ""]
    after = False
    for token in tokens:
        if token in ("0", "#", "?", "General"):
            after, sides[1] = True, ""
        elif token.startswith("[$"):
            sides[after] += token[2:-1].split("-")[0]
        elif token[0] in '"\\':
            sides[after] += token.strip('"\\')
        elif token[0] not in "[_*.,@E()":
            sides[after] += token
    return sides[0].strip(), sides[1].strip()


def text_of(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return (value + datetime.timedelta(seconds=0.5)).isoformat(" ", "seconds")
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return "" if value is None else str(value)
    before, after = unit_in(cell.number_format)
    sign, digits, exponent = decimal.Decimal(repr(value * 100 if "%" in after else value)).normalize().as_tuple()
    # Without a decimal mark, a number has one reading, and says nothing of how the cells of text are to be read.
    number = "-" * sign + "".join(map(str, digits)) + ("0" * int(exponent) if int(exponent) >= 0 else f"e{exponent}")
    return f"{before} {number} {after}".strip()


def chosen_sheet(book: Any, name: str) -> Any:
    filled = [sheet for sheet in book.worksheets if sheet.max_row > 1 or sheet.max_column > 1]
    fitting = [sheet for sheet in book.worksheets if sheet.title.lower() == name.lower()] if name else filled
    if not filled:
        raise Refused("is empty. Add a header and rows.")
    if len(fitting) != 1:
        titles = ", ".join(f"'{sheet.title}'" for sheet in filled)
        raise Refused(f"has the sheets {titles}. Name one after the file, as in 'FILE.xlsx#{filled[0].title}'.")
    if fitting[0].max_row * fitting[0].max_column > MOST_CELLS:
        raise Refused(f"spans more than {MOST_CELLS:,} cells. Save the sheet as CSV.")
    return fitting[0]


def rows_of(file: str, name: str) -> list[list[str]]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_MIB << 20:
            raise Refused(f"is larger than {MOST_UNPACKED_MIB} MiB unpacked. Save the sheet as CSV.")
    sheet = chosen_sheet(openpyxl.load_workbook(file, data_only=True), name)
    for row in openpyxl.load_workbook(file)[sheet.title].iter_rows():
        for cell in row:
            result = sheet[cell.coordinate]
            if cell.data_type == "f" and result.value is None and result.data_type == "n":
                raise Refused(f"the formula in {cell.coordinate} has no stored result. Open and save it in a spreadsheet.")
    rows = [[text_of(cell) for cell in row] for row in sheet.iter_rows()]
    # A cell that is merged downwards belongs to each of its rows.
    for merged in sheet.merged_cells.ranges:
        for below in rows[merged.min_row: merged.max_row]:
            below[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def main(file: str, name: str, out: str) -> int:
    warnings.simplefilter("ignore")  # About styles and extensions that openpyxl would not write back.
    try:
        rows = rows_of(file, name)
    except Refused as refusal:
        print(refusal)
        return 2
    except Exception as error:  # A damaged workbook raises errors of many kinds.
        print(f"cannot be read as a workbook: {error}. Check the path, or save it again.")
        return 2
    with open(out, "w", encoding="utf-8", newline="") as opened:
        csv.writer(opened).writerows(rows)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
