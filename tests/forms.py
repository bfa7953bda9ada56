"""One mixed sample, saved in each form that users bring, and what foldwise makes of each."""

import csv
import gzip
import io
import unicodedata
import warnings
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd

from foldwise import InputError
from foldwise.core.options import Options
from foldwise.io.read import read_frame
from foldwise.schema.schema import type_frame

HEADER = ["age", "income", "share", "city", "seen", "outcome"]
KINDS = ["numeric", "numeric", "numeric", "categorical", "date", "categorical"]
SAME, MESSAGE, SILENT = "same result", "clear message", "silent difference"


def sample():
    """Return 60 rows of Python values. None is a missing cell."""
    rng = np.random.default_rng(0)
    rows = [
        [
            int(rng.integers(20, 80)),
            round(rng.uniform(-2000, 90000), 2),
            round(rng.random(), 3),
            str(rng.choice(["Zürich", "New York", "Paris, Texas"])),
            datetime(2023, 1, 1) + timedelta(int(rng.integers(500))),
            str(rng.choice(["ill", "well"])),
        ]
        for _ in range(60)
    ]
    rows[3][1] = rows[5][3] = None
    rows[7][1] = -1234.5
    return rows


def spelled(**spell):
    """Return the sample's rows with some columns written by the given functions."""
    ways = [spell.get(name, lambda cell: cell) for name in HEADER]
    return [[None if c is None else way(c) for way, c in zip(ways, row, strict=True)] for row in sample()]


def comma(text):
    return str(text).translate(str.maketrans(".,", ",."))


def grids():
    """Return the forms that a CSV file and a workbook share: for each, its rows and its options."""
    rows = sample()
    totals = ["Total", *(sum(row[j] or 0 for row in rows) for j in (1, 2)), None, None, None]
    blank = [None] * len(HEADER)
    respelled = {
        "decimal commas": spelled(income=comma, share=comma),
        "thousands commas": spelled(income="{:,.2f}".format),
        "thousands points": spelled(income=lambda v: comma(f"{v:,.2f}"), share=comma),
        "thousands spaces": spelled(income=lambda v: comma(f"{v:,.2f}").replace(".", "\u202f")),
        "thousands apostrophes": spelled(income=lambda v: f"{v:,.2f}".replace(",", "'")),
        "percent signs": spelled(share="{:.1%}".format),
        "dollars": spelled(income=lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})"),
        "euros": spelled(income=lambda v: comma(f"{v:,.2f} €")),
        "trailing minus": spelled(income=lambda v: f"{abs(v):,.2f}" + "-" * (v < 0)),
        "units": spelled(age="{} years".format),
        "exponents": spelled(income="{:.10E}".format),
        "spaces round cells": spelled(age=" {} ".format, city=" {}\xa0".format, outcome=" {}".format),
        "decomposed accents": spelled(city=lambda v: unicodedata.normalize("NFD", v)),
    }
    for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT%H:%MZ"):
        respelled[f"dates as {form}"] = spelled(seen=lambda v, form=form: v.strftime(form))
    for mark in ("NA", "N/A", "NULL", "?", ".", "#N/A"):
        respelled[f"missing as {mark}"] = [[mark if c is None else c for c in row] for row in rows]
    laid_out = {
        "clean": [HEADER, *rows],
        "title lines": [["Outcome, by age"], ["target", "outcome"], [], HEADER, *rows],
        "row of units": [HEADER, ["years", "USD", None, None, None, None], *rows],
        "survey questions": [
            HEADER,
            [f"What is your {name}?" for name in HEADER],
            [f'{{"ImportId":"{name}"}}' for name in HEADER],
            *rows,
        ],
        "empty rows": [blank, HEADER, *rows[:9], blank, [], *rows[9:], blank],
        "empty columns": [[None, *row[:2], None, *row[2:], None] for row in (HEADER, *rows)],
        "R's row numbers": [[None, *HEADER], *([3 * k + 1, *row] for k, row in enumerate(rows))],
        "totals row": [HEADER, *rows, totals],
        "totals row with no label": [HEADER, *rows, [None, *totals[1:]]],
        "header repeated": [HEADER, *rows[:30], HEADER, *rows[30:]],
        "spaces round names": [[f" {name} " for name in HEADER], *rows],
        "names in capitals": [[name.upper() for name in HEADER], *rows],
        "quoted newlines": [[*HEADER, "remark"], *([*row, 'one\n"two"'] for row in rows)],
        "duplicate headers": [[*HEADER, "x", "x"], *([*row, 1, 2] for row in rows)],
        "duplicate target": [[*HEADER, "outcome"], *([*row, "ill"] for row in rows)],
        "no header, and no names": rows,
    }
    forms = {name: ([HEADER, *cells], {}) for name, cells in respelled.items()}
    forms |= {name: (cells, {}) for name, cells in laid_out.items()}
    return forms | {"no header": (rows, {"names": HEADER})}


def as_text(rows, sep=",", **settings):
    file = io.StringIO()
    csv.writer(file, delimiter=sep, lineterminator="\n", **settings).writerows(rows)
    return file.getvalue()


def as_workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def text_forms():
    """Return the forms that only delimited text has."""
    header, *rows = grid = [HEADER, *sample()]
    clean = as_text(grid)
    lines = clean.splitlines(keepends=True)
    r_table = [header, *([str(k), *("NA" if c is None else c for c in row)] for k, row in enumerate(rows, 1))]
    texts = {
        "semicolons": as_text(grid, ";"),
        "semicolons and decimal commas": as_text([header, *spelled(income=comma, share=comma)], ";"),
        "tabs": as_text(grid, "\t"),
        "pipes": as_text(grid, "|"),
        "spaces": as_text([row[-6:] for row in r_table], " "),
        "R's write.table": as_text(r_table, " ", quoting=csv.QUOTE_NONNUMERIC),
        "all quoted, spaces between": as_text(grid, quoting=csv.QUOTE_ALL).replace('","', '", "'),
        "Excel's sep line": "sep=;\n" + as_text(grid, ";"),
        "BOM": "\ufeff" + as_text(grid, quoting=csv.QUOTE_ALL),
        "CRLF": clean.replace("\n", "\r\n"),
        "CR": clean.replace("\n", "\r"),
        "no last newline": clean.rstrip(),
        "separator after each row": lines[0] + "".join(lines[1:]).replace("\n", ",\n"),
        "very long cell": as_text([[*header, "x"], [*rows[0], "y" * 2**21], *([*r, ""] for r in rows[1:])]),
        "short row": "".join([*lines[:20], "1,2\n", *lines[20:]]),
        "long row": "".join([*lines[:20], "1,2,3,4,5,6,7\n", *lines[20:]]),
        "quote never closed": clean.replace(",well\n", ',"well\n', 1),
    }
    return {f"{name}.csv": (text.encode(), {}) for name, text in texts.items()} | {
        "gzip.csv.gz": (gzip.compress(clean.encode()), {}),
        "gzip, cut short.csv.gz": (gzip.compress(clean.encode())[:-40], {}),
        "cp1252, stated.csv": (clean.encode("cp1252"), {"encoding": "cp1252"}),
        "cp1252.csv": (clean.encode("cp1252"), {}),
        "UTF-16, stated.csv": (clean.encode("utf-16"), {"encoding": "utf-16"}),
        "UTF-16.csv": (clean.encode("utf-16"), {}),
    }


def forms():
    """Return each form's bytes and options, under a name that ends in its suffix."""
    found = text_forms()
    for name, (rows, options) in grids().items():
        found[f"{name}.csv"] = as_text(rows).encode(), options
        found[f"{name}.xlsx"] = as_workbook(data=rows), options
    grid = [HEADER, *sample()]
    return found | {
        "later sheet.xlsx": (as_workbook(notes=[["outcome", "ill or well"]], data=grid), {}),
        "sheet by name.xlsx": (as_workbook(old=grid[:30], new=grid), {"sheet": "new"}),
        "sheet by number.xlsx": (as_workbook(old=grid[:30], new=grid), {"sheet": "2"}),
        "Parquet.parquet": (pd.DataFrame(sample(), columns=HEADER).to_parquet(), {}),
    }


def judge(name, content, options, folder):
    """Say what a form gives when it is trained on, and when a model of the clean table predicts it."""
    path = folder / f"form.{name.rpartition('.')[2]}"
    path.write_bytes(content)
    options = Options.of(options)
    schema, clean, _ = type_frame(pd.DataFrame(sample(), columns=HEADER), Options())

    def trained():
        table = type_frame(read_frame(path, ["outcome"], options), options)[1]
        return table.select(j for j, name in enumerate(table.names) if name not in ("x", "x.1", "remark"))

    def outcome(read):
        try:
            with warnings.catch_warnings(action="ignore"):
                table = read()
        except InputError:
            return MESSAGE
        kinds = [(column.kind, column.levels) for column in table.columns]
        same = kinds == [(kind, c.levels) for kind, c in zip(KINDS, clean.columns, strict=True)]
        return SAME if same and np.array_equal(table.values, clean.values, equal_nan=True) else SILENT

    return outcome(trained), outcome(lambda: schema.encode(read_frame(path, schema.names, options)))
