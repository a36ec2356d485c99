"""Writing a prediction file in the format that its name asks for."""

from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from ..errors import InputError
from ..packs.atomic import staged
from ..packs.load import PackLike, load
from ..packs.manifest import Manifest
from .columns import ID_COLUMN, run_columns
from .predictions import PredictionsLike, aligned

_SUFFIXES = (".csv", ".tsv", ".parquet", ".csv.gz", ".tsv.gz")


def write_predictions(
    pack: PackLike, predictions: PredictionsLike, path: str | PathLike[str], split: str = "test"
) -> None:
    """Validate `predictions` and write them, with ids, to a CSV, TSV or Parquet file."""
    manifest = load(pack).manifest
    write_values(manifest, aligned(manifest, predictions, split), Path(path), split)


def check_destination(path: Path) -> None:
    if not path.name.lower().endswith(_SUFFIXES) or path.is_dir():
        raise InputError(
            f"{path} does not say which format to write. Name a file ending in "
            f"{', '.join(_SUFFIXES)}."
        )


def write_values(manifest: Manifest, values: np.ndarray, path: Path, split: str) -> None:
    check_destination(path)
    info = manifest.split(split)
    ids = np.arange(info.first_query_id, info.first_query_id + info.queries)
    runs = values.astype(np.int32) if manifest.task == "node" else values
    names = run_columns(manifest.task, len(runs))
    table = pa.table([ids, *runs], names=[ID_COLUMN, *names])
    name = path.name.lower()
    with staged(path) as draft:
        if name.endswith(".parquet"):
            encoding = {ID_COLUMN: "DELTA_BINARY_PACKED"}
            pq.write_table(
                table, draft, compression="zstd", use_dictionary=names, column_encoding=encoding
            )
            return
        separator = "\t" if ".tsv" in name[-7:] else ","
        with pa.output_stream(draft, compression="gzip" if name.endswith(".gz") else None) as file:
            file.write(f"{separator.join(table.column_names)}\n".encode())
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter=separator))
