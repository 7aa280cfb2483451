import csv

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from ccfexp.audit.settings import AuditSettings
from ccfexp.config.validation import check_fields
from ccfexp.errors import DataError
from ccfexp.tables.typed import frame_to_arrow
from tests.data.reading import reader, rows_of, saved

NAMES = ["user", "item", "rating"]
ROWS = [["1", "a", 5], ["2", "b", 3]]


@pytest.mark.parametrize(
    ("separator", "items"),
    [
        *(
            (separator, items)
            for separator in "\t,"
            for items in (
                ['"odd al" band', "b"],
                ['"lone', "b", "c"],
                ['"opens', "b", 'closes 12"'],
                ['"opens', 'closes 12"'],
                ['"', "b", '"a" and "b"'],
            )
        ),
        ("\t", ['"Heroes"', "b"]),
        ("\t", ['"Hello, Dolly"', "Crosby, Stills"]),
    ],
)
def test_quotes_in_a_cell_stay_as_typed(tmp_path, separator, items):
    rows = [[str(user), item, 3] for user, item in enumerate(items)]
    text = "".join(separator.join(map(str, row)) + "\n" for row in [NAMES, *rows])
    assert rows_of(saved(tmp_path, text)) == rows


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"quoting": csv.QUOTE_ALL},
        {"quoting": csv.QUOTE_NONNUMERIC, "doublequote": False, "escapechar": "\\"},
    ],
)
def test_a_tsv_that_its_writer_quoted_is_unquoted(tmp_path, header, style):
    rows = [["1", '"Heroes"', 5], ["2", "a\tb", 3], ["3", "c, d", 1]]
    text = pd.DataFrame(rows, columns=NAMES).to_csv(sep="\t", index=False, header=header, **style)
    assert rows_of(saved(tmp_path, text), reader(header=NAMES)) == rows


def test_a_tsv_from_excel_has_quotes_around_commas(tmp_path):
    path = saved(tmp_path, 'user\titem\n1\t"c, d"\n2\tb\n')
    assert rows_of(path) == [["1", "c, d"], ["2", "b"]]


@pytest.mark.parametrize("separator", [",", ";", "\t", "::", " ", "  "])
def test_a_file_without_a_header(tmp_path, separator):
    path = saved(tmp_path, "1,a,5\n2,b,3\n".replace(",", separator))
    with pytest.raises(DataError, match=r"dataset\.header=\[user,item"):
        rows_of(path)
    assert rows_of(path, reader(header=NAMES)) == ROWS
    with pytest.raises(DataError, match=r"has 3 columns, but dataset\.header names 2"):
        rows_of(path, reader(header=NAMES[:2]))


def test_a_trailing_separator_needs_no_name(tmp_path):
    assert rows_of(saved(tmp_path, "1,a,5,\n2,b,3,\n"), reader(header=NAMES)) == ROWS


def test_which_tables_the_header_setting_names(tmp_path):
    log_reader = reader(header=NAMES)
    log = log_reader.interactions(saved(tmp_path, "1,a,5\n2,b,3\n"))
    for text in ("1,a,5\n2,b,3\n", "item,rating,user\na,5,1\nb,3,2\n"):
        assert log_reader.interactions(saved(tmp_path, text), log).values.tolist() == ROWS
    with pytest.raises(DataError, match=r"contradicts dataset\.header"):
        rows_of(tmp_path / "log.csv", log_reader)
    with pytest.raises(DataError, match="needs a header row"):
        log_reader.users(saved(tmp_path, "1,F,30\n"), log["user"], None, {})
    assert rows_of(pd.DataFrame(ROWS), log_reader) == ROWS
    assert check_fields(AuditSettings, {"header": "user,item,rating"}).header == NAMES


@pytest.mark.parametrize(
    "cell",
    [
        b'"Good.\nFast, cheap, light, quiet, small"',
        b'"Sizes:\nS,M,L,XL,XXL"',
        b'"never closed',
        b'"said \\"fine\\", twice"',
        b"caf\xe9",
        b"x" * 3_000_000,
    ],
    ids=range(6),
)
def test_an_unused_text_column_fails_nothing(tmp_path, cell):
    text = b"user,item,rating,note,note\n1,a,5,,%s\n\n2,b,3,,\n" % cell
    assert rows_of(saved(tmp_path, text)) == ROWS


def test_a_ragged_row_is_named_whatever_its_bytes(tmp_path):
    with pytest.raises(DataError, match="row 3: 4 fields"):
        rows_of(saved(tmp_path, b"user,item,note\n1,a,x\n2,b,caf\xe9,x\n"))


def test_unused_typed_columns_fail_nothing(tmp_path):
    odd = {
        "nested": [{"a": 1}, [2]],
        "complex": [1j, 2j],
        "bins": pd.cut([1, 9], 2),
        "month": pd.period_range("2024-01", periods=2, freq="M"),
        "sparse": pd.arrays.SparseArray([0, 1]),
        "wait": pd.to_timedelta([1, 2], "s"),
        "broken": pd.Series(["\ud800", "x"], dtype=object),
        "blob": [b"\xff", None],
    }
    frame = pd.DataFrame(ROWS, columns=NAMES).assign(**odd).rename(columns={"wait": "blob"})
    stored = frame_to_arrow(frame).append_column("lists", pa.array([[{"a": 1}], None]))
    stored = stored.append_column("far", pa.array([2**62, 0], pa.timestamp("ms", "Nowhere/City")))
    stored = stored.append_column("day", pa.array([2**31 - 1, 0], pa.date32()))
    parquet.write_table(stored, tmp_path / "log.parquet")
    assert rows_of(frame) == rows_of(tmp_path / "log.parquet") == ROWS


def test_a_parquet_folder(tmp_path):
    with pytest.raises(DataError, match="no Parquet files"):
        rows_of(tmp_path)
    for user, rating, note in (("007", 5, "x"), ("a%2Fb", 2.5, 1)):
        (folder := tmp_path / f"user={user}").mkdir()
        part = pa.table({"item": ["a"], "rating": [rating], "note": [note]})
        parquet.write_table(part, folder / "part-0.snappy.parquet")
        saved(folder, "x", ".part-0.snappy.parquet.crc")
    saved(tmp_path, "", "_SUCCESS")
    assert rows_of(tmp_path) == [["007", "a", 5], ["a/b", "a", 2.5]]
    parquet.write_table(pa.table({"user": ["1"]}), tmp_path / "users.parquet")
    with pytest.raises(DataError, match=r"users\.parquet has no column 'item'"):
        rows_of(tmp_path)
