"""Publishers' layouts whose columns have no names, or unusual ones."""

import re
from fnmatch import fnmatch

import pandas as pd

from tfrec_denoise.data.config import DataConfig

_RATINGS = {"user_col": "0", "item_col": "1", "rating_col": "2", "time_col": "3"}

# A file's name, its header or else its number of columns, and the settings that read it.
_LAYOUTS: list[tuple[str, str | int, dict[str, str]]] = [
    ("u.data", 4, _RATINGS),
    ("ratings.dat", 4, _RATINGS),
    ("ratings_beauty.csv", 4, _RATINGS),
    ("ratings_sports_and_outdoors.csv", 4, _RATINGS),
    ("*gowalla*", 5, {"user_col": "0", "time_col": "1", "item_col": "4"}),
    ("userid-timestamp-artid-artname-traid-traname.tsv", 6, {"user_col": "0", "time_col": "1", "item_col": "4"}),
    ("yoochoose-clicks.dat", 4, {"user_col": "0", "time_col": "1", "item_col": "2"}),
    ("userbehavior.csv", 5, {"user_col": "0", "item_col": "1", "event_col": "3", "time_col": "4"}),
    ("*", "user_id,brand_id,type,visit_datetime", {"item_col": "brand_id"}),
    ("*", "user_id,item_id,cat_id,seller_id,brand_id,time_stamp,action_type", {"time_format": "%m%d"}),
    ("*", "use_ID,sel_ID,ite_ID,cat_ID,act_ID,time", {"user_col": "0", "item_col": "2", "event_col": "4"}),
]

# MIND's rows: an impression's id, its user and time, the earlier clicks, and the items shown, each with its click.
_MIND_ROW = re.compile(r"\d+\t\S+\t[\d/-]+ [\d:]+(?P<half_day> [AP]M)?\t[^\t]*\t(?:(?P<click>\S+-[01]) ?|N\d+ ?)++")
_MIND_HISTORY, _MIND_SHOWN = "3", "4"


def with_publisher_settings(config: DataConfig, name: str, first: pd.DataFrame, has_header: bool) -> DataConfig:
    """`config`, completed for a file of this `name` and these `first` rows if their layout is a known one."""
    shape = ",".join(map(str, first.columns)) if has_header else first.shape[1]
    for pattern, known_shape, settings in _LAYOUTS:
        if shape == known_shape and fnmatch(name, pattern):
            return config.with_defaults(settings)
    mind = None if has_header else _MIND_ROW.fullmatch("\t".join(map(str, first.iloc[0])))
    return config.with_defaults(_mind_settings(mind, config)) if mind else config


def _mind_settings(row: re.Match, config: DataConfig) -> dict[str, str]:
    """Its test file has no clicks, so only the histories are events."""
    settings = {"user_col": "1", "time_col": "2", "item_col": _MIND_SHOWN if row["click"] else _MIND_HISTORY}
    if config.item_col != _MIND_SHOWN:
        settings["history_col"] = _MIND_HISTORY
    if row["half_day"]:
        settings["time_format"] = "%m/%d/%Y %I:%M:%S %p"
    return settings
