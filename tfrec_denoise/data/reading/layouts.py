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
    ("userbehavior.csv", 5, {"user_col": "0", "item_col": "1", "event_col": "3", "time_col": "4"}),
    ("*", "user_id,brand_id,type,visit_datetime", {"item_col": "brand_id"}),
    ("*", "user_id,item_id,cat_id,seller_id,brand_id,time_stamp,action_type", {"time_format": "%m%d"}),
    ("*", "use_ID,sel_ID,ite_ID,cat_ID,act_ID,time", {"user_col": "0", "item_col": "2", "event_col": "4"}),
]

# MIND's rows: an impression's id, its user and time, the earlier clicks, and the items shown, each with its click.
_MIND_ROW = re.compile(r"\d+\t\S+\t\d+/\d+/\d{4} [\d:]+ [AP]M\t[^\t]*\t(\S+-[01] ?)+")
_MIND = {"user_col": "1", "time_col": "2", "time_format": "%m/%d/%Y %I:%M:%S %p", "item_col": "4"}


def with_publisher_settings(config: DataConfig, name: str, first: pd.DataFrame, has_header: bool) -> DataConfig:
    """`config`, completed for a file of this `name` and these `first` rows if their layout is a known one."""
    shape = ",".join(map(str, first.columns)) if has_header else first.shape[1]
    for pattern, known_shape, settings in _LAYOUTS:
        if shape == known_shape and fnmatch(name, pattern):
            return config.with_defaults(settings)
    if not has_header and _MIND_ROW.fullmatch("\t".join(map(str, first.iloc[0]))):
        history = {} if config.item_col == "4" else {"history_col": "3"}
        return config.with_defaults(_MIND | history)
    return config
