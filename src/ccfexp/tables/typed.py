"""Tables whose columns have types: Parquet files and folders, and DataFrames."""

from pathlib import Path
from urllib.parse import unquote
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from ccfexp.errors import DataError
from ccfexp.tables.cells import Cells, check_size
from ccfexp.tables.columns import clean_name
from ccfexp.tables.numbers import exact_below

PARQUET = (".parquet", ".pq", ".parq")
TEXT = pd.StringDtype("pyarrow")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_files(path: Path) -> list[Path]:
    """Of a folder, without the markers and checksums that Spark and Hive leave in it."""
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").exists():
        raise DataError(f"{path} is a Delta table, which keeps deleted rows; export it as Parquet.")
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and file.suffix.lower() in (*PARQUET, "")
        and not any(part[0] in "._" and "=" not in part for part in file.relative_to(path).parts)
    ]
    if not files:
        raise DataError(f"{path} is a folder with no Parquet files.")
    return files


def parquet_cells(path: Path) -> Cells:
    stored = {file: parquet.read_metadata(file) for file in parquet_files(path)}
    schemas = {file: metadata.schema.to_arrow_schema().names for file, metadata in stored.items()}
    partitions = {
        file: dict(part.split("=", 1) for part in file.relative_to(path).parts[:-1] if "=" in part)
        for file in stored
    }
    names: list[str] = []
    for file in stored:
        names += [name for name in schemas[file] if name not in names]
        names += [name for name in partitions[file] if name not in names]
    rows = sum(metadata.num_rows for metadata in stored.values())
    check_size(str(path), rows, len(names), 8 * rows * len(names))

    def part(file: Path, name: str) -> pa.Table:
        if name in schemas[file]:
            with parquet.ParquetFile(file, metadata=stored[file]) as opened:
                found = opened.read([name])
            return pa.table({name: _plain(found.column(found.column_names.index(name)))})
        if name not in partitions[file]:
            raise DataError(f"{file} has no column '{name}', while other files of {path} do.")
        value = unquote(partitions[file][name]).replace(_NO_PARTITION, "")
        return pa.table({name: pa.repeat(value, stored[file].num_rows)})

    def column(position: int) -> pa.ChunkedArray:
        parts = [part(file, names[position]) for file in stored if stored[file].num_rows]
        return pa.concat_tables(parts, promote_options="permissive").column(0)

    return Cells([clean_name(name) for name in names], np.arange(rows) + 1, column)


def frame_cells(frame: pd.DataFrame) -> Cells:
    frame = _with_named_index(frame)
    header = [clean_name(str(name)) for name in frame.columns]
    return Cells(header, np.arange(len(frame)) + 1, lambda i: _to_arrow(frame.iloc[:, i]))


def frame_to_arrow(frame: pd.DataFrame) -> pa.Table:
    """In types that Parquet can store, and that read back as the DataFrame itself does."""
    frame = _with_named_index(frame)
    columns = [_to_arrow(column) for _, column in frame.items()]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def to_series(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Numbers and times keep their type. The rest is trimmed text, empty where there is none."""
    column = _plain(column)
    kind = column.type
    exact = pa.types.is_integer(kind) and not column.null_count
    if exact or pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        return column.to_pandas()
    if pa.types.is_nested(kind):
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()])
    elif "binary" in str(kind):
        column = _decoded(column.cast(pa.large_binary()), is_uuid=False)
    text = compute.utf8_trim_whitespace(column.cast(pa.large_string())).fill_null("")
    return pd.Series(pd.array(text, TEXT))


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.type, pa.BaseExtensionType):
        storage = column.cast(column.type.storage_type)
        return _decoded(storage, True) if column.type.extension_name == "arrow.uuid" else storage
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _decoded(column: pa.Array | pa.ChunkedArray, is_uuid: bool) -> pa.Array:
    """Bytes as the text that they spell; failing that, as UUIDs or in hexadecimal."""
    distinct = compute.unique(column).drop_null()
    values = distinct.to_pylist()
    text = [value.decode(errors="surrogateescape") for value in values]
    if is_uuid or not all("".join(value.split()).isprintable() for value in text):
        text = [str(UUID(bytes=value)) if len(value) == 16 else value.hex() for value in values]
    return pa.array(text, pa.large_string()).take(compute.index_in(column, distinct))


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _to_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _to_arrow(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    kind = pd.api.types.infer_dtype(column)
    try:
        if kind in ("string", "bytes") or column.dtype.kind in "biufM":
            return pa.array(column)
    except (pa.ArrowException, UnicodeError):
        pass  # such as a long double, or a lone surrogate
    cells = zip(column, column.isna(), strict=True)
    return pa.array([None if gap else _spelled(cell) for cell, gap in cells], pa.large_string())


def _spelled(cell: object) -> str:
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        # An inexact one keeps its exponent, by which it is refused as an id.
        return str(int(cell)) if abs(float(cell)) < exact_below(type(cell)) else f"{cell:.16e}"
    text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    return text.encode(errors="backslashreplace").decode()
