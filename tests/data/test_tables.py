import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccfexp.caveats import caveats_among
from ccfexp.errors import DataError
from ccfexp.tables import cells
from tests.data.reading import reader, rows_of, saved

CLEAN = "user,item,rating,time\n007,a,4.5,2024-01-31\n7,b,2,2024-02-01\nNA,é,5,2023-12-31\n"
EXPECTED = [["007", "a", 4.5, 2], ["7", "b", 2, 3], ["NA", "é", 5, 1]]


def with_times(*times):
    for old, new in zip(("2024-01-31", "2024-02-01", "2023-12-31"), times, strict=True):
        yield old, f'"{new}"'


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [(",", ";"), ("4.5", "4,5")],
        [("4.5", '"4,5"')],
        [(",", "\t")],
        [("4.5", "\uff14\uff0e\uff15")],
        [(",", " | ")],
        [(",", "::")],
        [(",", " ")],
        [(",", "   "), ("\n", " \n  ")],
        [(",", " "), ("user ", "Ratings by user and item\nuser and item log\nuser ")],
        [("user,", "user and item\nuser,")],
        [("user", "\ufeffuser"), ("\n", "\r\n")],
        [("\n", "\r")],
        [("\n", "\n\n,,,\n  \n")],
        [("\n", ",,\n")],
        [("user,item,rating,time", " User ID , SKU,Stars ,When")],
        [("user,", "Ratings, by user and item\nexported today,,,\n\nuser,")],
        [("user,", "sep=,\nuser,")],
        [
            (",", "\t"),
            ("user", "user_id:token"),
            ("item", "item_id:token"),
            ("time", "timestamp:float"),
        ],
        [("\nNA", "\nuser,item,rating,time\nNA")],
        list(with_times(1700000001, 1700000002, 1700000000)),
        list(with_times(2**62 + 1, 2**62 + 2, 2**62)),
        list(with_times("1700000000.002", "1700000000.003", "1700000000.001")),
        list(
            with_times(
                "2024-01-01T12:00:00Z", "2024-01-01T08:00:00-05:00", "2024-01-01T13:00:00+02:00"
            )
        ),
        list(with_times("2024-01-01 10:00:00.002", "2024-01-01 10:00:00.003", "2024-01-01")),
        list(with_times("31.01.2024", "01.02.2024 09:00", "31.12.2023")),
        list(with_times("02.01.2024", "01.02.2024", "03.12.2023")),
        list(with_times("31/01/2024", "1/2/2024", "31/12/2023")),
        list(with_times("2/1/24 9:00 AM", "2/1/24 1:00 PM", "1/31/24 11:00 PM")),
        list(with_times("31 Jan 2024", "February 1, 2024", "31-Dec-23")),
        list(with_times("13/01/2024", "2024-02-01", "2024/1/12")),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, edits):
    text = CLEAN
    for old, new in edits:
        text = text.replace(old, new)
    assert rows_of(saved(tmp_path, text)) == EXPECTED


def test_other_containers(tmp_path):
    assert rows_of(saved(tmp_path, gzip.compress(CLEAN.encode()), "log.csv.gz")) == EXPECTED
    assert rows_of(saved(tmp_path, CLEAN.encode("utf-16")), reader(encoding="utf-16")) == EXPECTED
    frame = pd.read_csv(
        io.StringIO(CLEAN), dtype={"user": str}, na_filter=False, parse_dates=["time"]
    )
    frame.set_index("user").astype({"item": "category"}).to_parquet(tmp_path / "log.parquet")
    assert rows_of(tmp_path / "log.parquet") == rows_of(frame) == EXPECTED
    typed = pd.DataFrame({"user": pd.array([2**62, None, 7]), "item": [1.0, 2.0, 3.0]})
    assert rows_of(typed) == [[str(2**62), "1"], ["7", "3"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,item\n", "no rows"),
        ("1,2,3\n4,5,6\n", "no user column.*dataset.columns.user"),
        ("user,thing\n1,2\n", r"no item column; its header reads \['user', 'thing'\]"),
        ("user,item,date,time\n1,2,3,4\n", "could each be the time"),
        (CLEAN.replace("4.5", "4,5"), "row 2: 5 fields where the header has 4"),
        (CLEAN + "Total: 3\n", "row 5: 1 fields"),
        (
            "A title\n\n" + CLEAN.replace(",2,", ",two,").replace("\n7", "\n \n\n7"),
            "row 7, column 'rating': 'two'",
        ),
        (CLEAN.replace(",2,", ",,"), "row 3, column 'rating': '' is no value"),
        (CLEAN.replace(",2,", ",inf,"), "row 3, column 'rating'"),
        (CLEAN.replace("4.5", '"1,234"'), "dataset.decimal"),
        (CLEAN.replace("2024-02-01", ""), "row 3, column 'time': '' is no time"),
        (CLEAN.replace("2024-02-01", "today"), "'today' is not a time"),
        (CLEAN.replace("2024-02-01", "2024-02-30"), "'2024-02-30' is not a time"),
        (CLEAN.replace("2024-02-01", "01/02/2024"), "dataset.day_first"),
        (CLEAN.replace("2024-02-01", "2024-02-01T10:00Z"), "no time zone"),
        ("user,item,time\n1,2,13/01/2024\n1,3,01/13/2024\n", "row 3.*day first"),
        ("user,item,time\n1,2,1700000000\n1,3,1700000000000\n", "row 3.*finer unit"),
        ("user,item,time\n1,2,1.7E+12\n", "rounded"),
        ("user,item\n1.23457E+11,2\n", "rounded"),
        ('user,item\n1,2\n3,"odd, al" band\n5,"6"\n', "row 3: 3 fields"),
        (CLEAN.encode("cp1252"), "not utf-8 text.*dataset.encoding"),
        (CLEAN.encode() + b"1,2,3,4\n" * 9000 + b"\xe9,2,3,4\n", "not utf-8 text"),
    ],
    ids=range(23),
)
def test_what_cannot_be_read_names_the_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message) as error:
        rows_of(saved(tmp_path, content))
    assert "log.csv" in str(error.value)


def test_settings_settle_what_is_ambiguous(tmp_path):
    path = saved(
        tmp_path, "who;what;rating;date;time\n1;2;1.234;01/02/2024;x\n1;3;5;02/01/2024;y\n"
    )
    columns = {"user": "WHO", "item": "what", "time": "date"}
    european = reader(columns, decimal="comma", day_first=True)
    american = reader(columns, decimal="point", day_first=False)
    assert rows_of(path, european) == [["1", "2", 1234, 2], ["1", "3", 5, 1]]
    assert rows_of(path, american) == [["1", "2", 1.234, 1], ["1", "3", 5, 2]]
    assert rows_of(path, reader(columns | {"rating": False, "time": False}))[0] == ["1", "2"]


def test_rows_without_an_id_are_counted(tmp_path):
    log_reader = reader()
    assert (
        rows_of(saved(tmp_path, CLEAN + ",z,3,2024-01-01\n" + CLEAN[:22]), log_reader) == EXPECTED
    )
    (caveat,) = caveats_among(log_reader.notes)
    assert "that have no user (first: row 5)" in caveat


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "MAX_ROWS", 2)
    with pytest.raises(DataError, match="limit of 2 rows"):
        rows_of(saved(tmp_path, CLEAN))


ids = st.one_of(
    st.sampled_from(["007", "7", "7.0", "NA", "0", "null", "1e3", "1" * 20, "=1+1"]),
    st.text(st.sampled_from(list("ab1,;|\t\"' é漢#")), min_size=1).map(str.strip).filter(bool),
)


@given(
    rows=st.lists(st.tuples(ids, ids, st.integers(1, 10), st.integers(0, 2**31)), min_size=1),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    decimal=st.sampled_from(".,"),
    as_dates=st.booleans(),
    order=st.permutations(range(4)),
)
def test_any_table_survives_the_round_trip(
    tmp_path_factory, rows, separator, line_end, decimal, as_dates, order
):
    lines = [["user", "item", "rating", "time"]] + [
        [
            user,
            item,
            str(stars / 2).replace(".", decimal),
            np.datetime64(time, "s") if as_dates else time,
        ]
        for user, item, stars, time in rows
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerows([row[position] for position in order] for row in lines)
    found = reader().interactions(saved(tmp_path_factory.mktemp("table"), text.getvalue()))
    scale = 10**6 if as_dates else 1
    assert found.values.tolist() == [[u, i, stars / 2, time * scale] for u, i, stars, time in rows]


def test_users_table(tmp_path):
    path = saved(
        tmp_path, "Users,,\nID,Gender,AGE\n1,F,20\n2,f ,NA\n3,M,40\n3,M,40\n4,,35\n5,F,1\n"
    )
    users, cuts = reader().users(path, pd.Index(["1"]), None, {})
    assert users["gender"].cat.codes.tolist() == [0, 0, 1, -1, 0]
    assert (users["age"].fillna(-1).tolist(), cuts) == ([20, -1, 40, 35, 1], {"age": 35})
    assert reader().users(path, pd.Index(["1"]), ["age"], {"Age": [18, 30]})[1] == {"age": [18, 30]}
    with pytest.raises(DataError, match="do not match"):
        reader().users(path, pd.Index(["001"]), None, {})
    with pytest.raises(DataError, match="no column 'tier'"):
        reader().users(path, pd.Index(["1"]), ["tier"], {})
    with pytest.raises(DataError, match=r"row 3.*listed twice"):
        reader().users(saved(tmp_path, "user,g\n1,F\n1,M\n"), pd.Index(["1"]), None, {})
    with pytest.raises(DataError, match=r"row 4.*'thirty'"):
        reader().users(saved(tmp_path, "user,age\n1,3\n2,4\n3,thirty\n"), pd.Index(["1"]), None, {})


def test_spellings_of_one_label_form_one_group(tmp_path):
    labels = ["Café", "Café", "cafe\u0301", "\uff23af\u00e9", "bar"]
    text = "user,place\n" + "".join(f"{user},{label}\n" for user, label in enumerate(labels))
    users, _ = reader().users(saved(tmp_path, text), pd.Index(["1"]), None, {})
    assert users["place"].tolist() == ["Café"] * 4 + ["bar"]
