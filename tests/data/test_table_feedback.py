import pandas as pd
import pytest

from ccfexp.errors import DataError
from tests.data.reading import reader, saved


def read(settings=None, **columns):
    return reader(settings).interactions(pd.DataFrame({"user": [1, 2, 3], "item": "a", **columns}))


@pytest.mark.parametrize(
    ("name", "values", "ratings", "stars"),
    [
        *(
            (name, [9, 0, 4], [9, 0, 4], True)
            for name in ("Book-Rating", "user_rating", "my rating", "starRating", "rating_value")
        ),
        ("Rating (1-5)", [5, 1, 4], [5, 1, 4], True),
        ("overall", [5, 1, 4], [5, 1, 4], True),
        ("liked", [1, 0, 1], [1, 0, 1], False),
        ("is_liked", [True, False, True], [1, 0, 1], False),
        ("like", ["Yes", "no", "Y"], [1, 0, 1], False),
        ("thumbs_up", ["up", "down", "thumbs up"], [1, 0, 1], False),
        ("rating", ["like", "dislike", "LIKE"], [1, 0, 1], False),
        ("is_click", [1, 0, 0], [1, 0, 0], False),
        ("purchased", ["true", "false", "true"], [1, 0, 1], False),
        ("playcount", [3, 1, 5], [3, 1, 5], False),
        ("listen_count", [3, 1, 5], [3, 1, 5], False),
    ],
)
def test_a_rating_is_read_under_its_usual_names(name, values, ratings, stars):
    rows = read(**{name: values})
    assert rows["rating"].tolist() == ratings
    assert rows.attrs == {"rating_column": name, "rating_is_stars": stars}


@pytest.mark.parametrize(("name", "stars"), [("plays", False), ("hours", False), ("grade", True)])
def test_a_named_rating_is_judged_by_its_name(name, stars):
    assert read({"rating": name}, **{name: [1, 2, 3]}).attrs["rating_is_stars"] is stars


@pytest.mark.parametrize(
    "columns",
    [
        {"avg_rating": 4.1, "score": [1, 2, 3]},
        {"like_count": [1, 2, 3]},
        {"disliked": [1, 0, 0]},
        {"rating": 4, "liked": 1},
        {"clicked": [1, 0, 1], "purchased": [1, 0, 0]},
        {"liked": ["yes", "no", "maybe"]},
        {"rating": [5, None, 3]},
    ],
)
def test_a_doubtful_rating_is_asked_about(columns):
    with pytest.raises(DataError, match=r"dataset\.columns\.rating=NAME"):
        read(**columns)
    assert "rating" not in read({"rating": False}, **columns)


def test_a_point_in_a_count_may_group_thousands():
    with pytest.raises(DataError, match=r"'1\.401'.*dataset\.decimal"):
        read(plays=["3", "1.401", "20"])


def test_columns_that_only_resemble_a_rating_or_event():
    rows = read(
        likelihood=[1, 2, 3],
        operating_system="x",
        plays=3,
        purchased="2024-01-01",
        event_id=[1, 2, 3],
        category=["Watches", "Carts and wagons", "Order"],
        liked_at=[7, 8, 9],
    )
    assert rows.columns.tolist() == ["user", "item", "time"]
    assert read(rating=[1, 2, 3], avg_rating=4.1, plays=[7, 8, 9])["rating"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("name", ["event_type", "Action", "behaviour_type", "kind"])
def test_events_come_with_ratings_that_may_be_blank(tmp_path, name):
    text = f"user,item,{name},rating\n1,a,page_view,\n1,a,Buy,5\n2,a,,3\n2,b,buy,\n"
    path = saved(tmp_path, text)
    rows = reader().interactions(path)
    assert rows["event"].cat.codes.tolist() == [1, 0, -1, 0]
    assert rows["rating"].fillna(0).tolist() == [0, 5, 3, 0]
    assert "event" not in reader({"event": False, "rating": False}).interactions(path)


def test_a_second_table_may_lack_the_named_event_column():
    log_reader = reader({"event": "step"})
    pairs = pd.DataFrame({"user": [1, 2], "item": "a"})
    log = log_reader.interactions(pairs.assign(step=[1, 4]))
    assert log["event"].tolist() == ["1", "4"]
    assert "event" not in log_reader.interactions(pairs, log)
