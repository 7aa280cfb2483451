from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from ccfexp import api
from ccfexp.audit.lists import read_ratings
from ccfexp.data.sources.file import OwnFiles
from ccfexp.errors import DataError
from ccfexp.tables.matching import require_matching_ids
from ccfexp.tables.typed import frame_to_arrow
from tests.data.reading import reader, rows_of, saved

NUMBERS = [str(n) for n in range(100)]
UUIDS = [UUID(int=1), UUID(int=2**127 + 5)]


def match(first, second, kind="item"):
    require_matching_ids(kind, pd.Index(first), pd.Index(second), ("one", "two"))


def frame_and_file(users, folder):
    frame = pd.DataFrame({"user": users, "item": "a"})
    parquet.write_table(frame_to_arrow(frame), folder / "log.parquet")
    return frame, folder / "log.parquet"


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        (NUMBERS, [f"{n}.0" for n in NUMBERS], r"\['0', .*\['0.0', "),
        (NUMBERS, [n.zfill(2) for n in NUMBERS], r"\['0', .*\['00', "),
        (NUMBERS, [*NUMBERS, "3.0", "4.0"], r"\['3', '4'\].*\['3.0', '4.0'\]"),
        ([*NUMBERS, "ab", "cd"], [*NUMBERS, "AB", "CD"], "'ab'.*'AB'"),
        (NUMBERS, ["1", *(f"u{n}" for n in NUMBERS)], "share 1.*'u0'"),
    ],
)
def test_ids_that_do_not_match_are_shown(first, second, shown):
    with pytest.raises(DataError, match=f"item ids of one and two do not match.*{shown}"):
        match(first, second)


def test_ids_that_only_overlap_are_accepted():
    match(NUMBERS, ["5", "6", "new"], "user")
    match(["007", "7", "008", "8", "7.0"], ["7", "8", "9", "10"], "user")
    match(NUMBERS, ["new", "newer"])
    with pytest.raises(DataError):
        match(NUMBERS, ["new", "newer"], "user")


def test_every_second_table_is_matched(tmp_path):
    log = pd.DataFrame({"user": NUMBERS, "item": NUMBERS, "rating": 5})
    files = {
        "log": saved(tmp_path, log.to_csv(index=False)),
        "randomized": saved(tmp_path, log.astype({"item": float}).to_csv(index=False), "r.csv"),
    }
    with pytest.raises(DataError, match=r"item ids of .*log.csv and .*r.csv"):
        OwnFiles(path="").read(files, 0)
    users = pd.DataFrame({"user": [n.zfill(2) for n in NUMBERS], "group": ["a", "b"] * 50})
    with pytest.raises(DataError, match=r"item ids of .*r.csv and .*log.csv"):
        api.audit(recommendations=files["randomized"], interactions=files["log"], users=users)
    with pytest.raises(DataError, match=r"user ids of .*log.csv and the users DataFrame"):
        api.audit(recommendations=files["log"], users=users)


@pytest.mark.parametrize("text", ["7.6561198e+16", "7.6561198E16", "76561197960265728.0", "1e+16"])
def test_a_long_id_written_as_a_float_is_refused(tmp_path, text):
    with pytest.raises(DataError, match=r"row 3, column 'user'.*rounded"):
        rows_of(saved(tmp_path, f"user,item\n1e345678,a\n{text},a\n"))


@pytest.mark.parametrize(
    "users",
    [
        np.array([1, 2**53], float),
        np.array([1, 2**24], np.float32),
        pd.Categorical([1.0, 7.6e16]),
        pd.Series(["a", 7.6e16], dtype=object),
        pd.Series(["a", np.float32(2**24)], dtype=object),
    ],
)
def test_a_long_id_held_as_a_float_is_refused(tmp_path, users):
    for source in frame_and_file(users, tmp_path):
        with pytest.raises(DataError, match=r"row 2, column 'user'.*rounded"):
            rows_of(source)


@pytest.mark.parametrize(
    ("users", "expected"),
    [
        ([1e15, 2.5], ["1000000000000000", "2.5"]),
        (pd.Categorical([1e15, 2.0]), ["1000000000000000", "2"]),
        (pd.Series([12.0, 2**70], dtype=object), ["12", str(2**70)]),
        (UUIDS, [str(value) for value in UUIDS]),
        ([value.bytes for value in UUIDS], [str(value) for value in UUIDS]),
        (["é".encode(), b"sixteen letters."], ["é", "sixteen letters."]),
    ],
)
def test_typed_ids_come_back_as_text(tmp_path, users, expected):
    for source in frame_and_file(users, tmp_path):
        assert [row[0] for row in rows_of(source)] == expected


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16)])
def test_uuids_in_parquet(tmp_path, kind):
    ids = pa.array([value.bytes for value in UUIDS], kind)
    parquet.write_table(pa.table({"user": ids, "item": ids}), tmp_path / "log.parquet")
    assert rows_of(tmp_path / "log.parquet") == [[str(value)] * 2 for value in UUIDS]


def test_an_audited_pair_keeps_its_highest_rating():
    rows = {"user": 1, "item": list("abac"), "rating": [1, 3, 5, None], "event": "rate"}
    log_reader = reader()
    lists = read_ratings(log_reader, pd.DataFrame(rows), 5, 0)
    assert lists.item_ids[lists.items[0]].tolist() == ["a", "b"]
    assert "Dropped 1 rows that repeat" in log_reader.notes[-1]
