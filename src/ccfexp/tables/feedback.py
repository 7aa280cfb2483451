"""Finding and reading the columns that say what a row means: its rating, event and propensity."""

import re

import pandas as pd

from ccfexp.errors import DataError
from ccfexp.tables.columns import ITEM_NOUNS, USER_NOUNS, Role, name_key, name_words
from ccfexp.tables.numbers import refuse
from ccfexp.tables.table import NO, NO_NUMBER, YES, InputTable

_WHOSE = "|".join((*USER_NOUNS, *ITEM_NOUNS, "my|your|review|reviewer|star|overall|given|explicit"))
_STARS = rf"({_WHOSE})*(ratings?|stars)(value|score|stars|given|outof\d+|\(.*\))?"
_LIKE = r"(is|has|did|user)?(liked?|thumbs?(up)?)(flag|dislike|\?)?"
_SCORE = "score|overall|label|star"
_OUTCOME = (
    r"(is|has|was|did)?(click(ed)?|purchased?|bought|buy|converted|conversion|ordered|watched"
    r"|favou?rited?)(flag)?"
)
_COUNT = (
    r"(n|num|numberof|total)?(play|listen|scrobble|stream|click|view|purchase)(s|s?(count|cnt))"
    r"|count|timesplayed"
)
_RATING_WORD = (
    rf"(avg|average|mean|num|n|total|dis|un|imdb|{_WHOSE})?(ratings?|rated|stars|like[ds]?|thumbs?)"
    r"(count|cnt|num|avg|mean|total|up|down)?\d*"
)
_TIME_WORD = "at|on|date|datetime|time|timestamp|ts"
_AMOUNT_WORD = (
    r"\w*(count|cnt|time|duration)s?|n|num|total|is|has|flag|quantity|qty|amount|weight|frequency"
    rf"|hours|minutes|seconds|ms|(dis)?like[ds]?|thumbs?|{_OUTCOME}|{_COUNT}"
)
_EVENT_WORD = (
    r"(page|product|item|detail|add(ed)?(to)?|removefrom|begin)?"
    r"(view|pv|impression|click|cart|basket|wishlist|fav|favou?rite|checkout|purchase|buy|bought"
    r"|order|transaction|like|dislike|share|play|skip)(e?d|s|item|product)?"
)
_MOST_EVENTS = 30
_UP = (*YES, "like", "liked", "up")
_DOWN = (*NO, "dislike", "disliked", "down")

RATING = Role("rating", (_STARS, _LIKE), required=False)
EVENT = Role(
    "event", ("(user)?(event|action|behaviou?r|interaction|activity)(type|name)?",), required=False
)
PROPENSITY = Role("propensity", ("propensity(score)?", "pscore"), required=False)


def find_rating(table: InputTable, setting: str) -> None:
    """For a table in which no name is plainly the user's rating or like."""
    keys = {position: name_key(table.header[position]) for position in table.other_columns()}
    doubtful = [
        table.header[position]
        for position in keys
        if _has_word(table.header[position], _RATING_WORD)
        and not _has_word(table.header[position], _TIME_WORD)
    ]
    if doubtful:
        raise DataError(
            f"{table.name}: is one of {doubtful} what the row's user thought of its item? If so, "
            f"set {setting}=NAME. If not, name another column, or set {setting}=false."
        )
    scores = [position for position, key in keys.items() if re.fullmatch(_SCORE, key)]
    table.assign("rating", scores or [i for i in keys if _is_implicit(table, i)], setting)


def find_event(table: InputTable, setting: str) -> None:
    """By its values, for a table in which no name is an event column's."""

    def events(position: int) -> int:
        keys = {name_key(value) for value in table.few_labels(position, _MOST_EVENTS)}
        return sum(bool(re.fullmatch(_EVENT_WORD, key)) for key in keys)

    table.assign("event", [i for i in table.other_columns() if events(i) > 1], setting)


def read_ratings(table: InputTable, missing_ok: bool, setting: str) -> tuple[pd.Series, bool]:
    """The ratings, with yes and no as 1 and 0, and whether they may be stars."""
    position = table.positions["rating"]
    name = table.header[position]
    amount = re.fullmatch(f"{_LIKE}|{_OUTCOME}|{_COUNT}", name_key(name))
    try:
        if _says_yes_or_no(table, position):
            return table.binary(position, _UP, _DOWN, missing_ok), False
        ratings = table.numbers(position, missing_ok, counts=bool(amount))
    except DataError as error:
        raise DataError(
            f"{error} If this is not the rating, set {setting}=NAME or false."
        ) from None
    return ratings, _has_word(name, "stars?") or not (amount or _has_word(name, _AMOUNT_WORD))


def read_propensities(table: InputTable, setting: str) -> pd.Series:
    position = table.positions["propensity"]
    try:
        chances = table.numbers(position)
        with table.blaming(position):
            refuse(chances, (chances <= 0) | (chances > 1), "is no chance above 0 and at most 1.")
    except DataError as error:
        raise DataError(f"{error} To do without this column, set {setting}=false.") from None
    return chances


def _has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in name_words(name))


def _says_yes_or_no(table: InputTable, position: int) -> bool:
    words = {
        name_key(value).removeprefix("thumbs") for value in table.few_labels(position, _MOST_EVENTS)
    }
    return bool(words & {*_UP, *_DOWN} - {"0", "1"}) and not table.is_numeric(position)


def _is_implicit(table: InputTable, position: int) -> bool:
    """An outcome or a count. A column of dates is neither, and a constant count says nothing."""
    key = name_key(table.header[position])
    if re.fullmatch(_OUTCOME, key):
        return _says_yes_or_no(table, position) or table.is_numeric(position)
    if not (re.fullmatch(_COUNT, key) and table.is_numeric(position)):
        return False
    return len({value.lower() for value in table.text(position).unique()} - set(NO_NUMBER)) > 1
