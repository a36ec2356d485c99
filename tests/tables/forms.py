"""The ordinary ways in which one table gets saved. Each takes a DataFrame and gives bytes."""

import csv
import gzip
import io

import pandas as pd


def saved(**options):
    return lambda frame: frame.to_csv(**{"index": False} | options).encode()


def edited(change):
    return lambda frame: change(frame.to_csv(index=False)).encode()


def parquet(frame):
    buffer = io.BytesIO()
    frame.to_parquet(buffer)
    return buffer.getvalue()


clean = saved()
FORMS = {
    "clean": clean,
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "semicolons": saved(sep=";"),
    "spaces": saved(sep=" "),
    "aligned": lambda frame: frame.astype(str).to_string(index=False).encode(),
    "decimal commas": saved(sep=";", decimal=","),
    "quoted decimal commas": saved(decimal=","),
    "exponents": saved(float_format="%.17e"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "index column": saved(index=True),
    "CRLF": saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r"),
    "byte-order mark": edited(lambda text: "\ufeff" + text),
    "no final newline": edited(str.rstrip),
    "space after separator": edited(lambda text: text.replace(",", ", ")),
    "trailing separator": edited(lambda text: text.replace("\n", ",\n")),
    "blank rows": edited(lambda text: "\n" + text.replace("\n", "\n\n,\n  \n", 3) + "\n\n"),
    "title rows": edited(lambda text: "Results, final run\nExported 2024-01-31,,\n,,\n" + text),
    "separator line": lambda frame: b"sep=;\n" + saved(sep=";")(frame),
    "commented header": edited(lambda text: "# Made by a script\n# " + text),
    "header case": lambda frame: clean(frame.rename(columns=lambda n: n.replace("_", " ").title())),
    "column order": lambda frame: clean(frame.iloc[:, ::-1]),
    "extra column": lambda frame: clean(frame.assign(remarks="checked, twice")),
    "gzip": lambda frame: gzip.compress(clean(frame)),
    "Parquet": parquet,
    "Parquet with its index": lambda frame: parquet(frame.set_index(frame.columns[0])),
    "Parquet of text": lambda frame: parquet(frame.astype(str)),
    "gzipped Parquet": lambda frame: gzip.compress(parquet(frame)),
}
REFUSED = {
    "UTF-16": (lambda frame: clean(frame).decode().encode("utf-16"), "not UTF-8"),
    "Excel": (lambda frame: b"PK\x03\x04" + clean(frame), "Excel workbook"),
    "empty": (lambda frame: b"", "has no rows"),
    "header only": (lambda frame: clean(pd.DataFrame(columns=frame.columns)), "no data rows"),
    "cut gzip": (lambda frame: gzip.compress(clean(frame))[:-20], "cut short"),
    "cut Parquet": (lambda frame: parquet(frame)[:-20], "cut short"),
    "note below": (edited(lambda text: text + "End of report\n"), "Is it a note or a total"),
}
