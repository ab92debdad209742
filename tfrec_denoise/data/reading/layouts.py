"""Publishers' layouts whose columns have no names, or unusual ones."""

from fnmatch import fnmatch
from pathlib import Path

from tfrec_denoise.data.reading.files import unpacked_name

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


def publisher_settings(path: Path, header: list[str] | None, width: int) -> dict[str, str]:
    shape = width if header is None else ",".join(header)
    known = (settings for name, has, settings in _LAYOUTS if has == shape and fnmatch(unpacked_name(path), name))
    return next(known, {})
