"""The data sets that are known by name: their files, recipes and published counts."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.download import Download, fetch
from tfrec_denoise.data.reading.formats.text import unpacked_name
from tfrec_denoise.errors import InputError

DEMO = "demo"
_PREPARED = ("interactions.csv", "sequences.txt")  # copies that others have already put through the recipe


@dataclass(frozen=True)
class NamedDataset:
    model: str | None = None  # that of the paper which used it
    paper_counts: tuple[int, int, int] | None = None  # users, items, events
    files: tuple[str, ...] = ()  # the publisher's; the first that is present is read
    origin: Download | str = ""  # or where a person can get it
    recipe: dict[str, Any] = field(default_factory=dict)  # the paper's filters, besides the 5-core
    paper_settings: dict[str, Any] = field(default_factory=dict)
    caveat: str = ""  # why the counts may not be the paper's


_MOVIELENS = "https://files.grouplens.org/datasets/movielens/"
_AMAZON = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/"
_YELP_FILES = ("yelp_academic_dataset_review.json",)
_YELP_ORIGIN = "the Yelp Open Dataset (https://www.yelp.com/dataset), after accepting Yelp's agreement"
_UNSTATED = "The paper does not say how it sampled or filtered its data."

# HSD's Table 1 counts the padding id as a user and an item. Its counts here leave that out.
DATASETS: dict[str, NamedDataset] = {
    DEMO: NamedDataset(),
    "ml-100k": NamedDataset(
        "hsd",
        (943, 1_349, 99_287),
        ("u.data",),
        Download(_MOVIELENS + "ml-100k.zip", "0e33842e24a9c977be4e0107933c0723"),
    ),
    "ml-1m": NamedDataset(
        "hsd",
        (6_040, 3_416, 999_611),
        ("ratings.dat",),
        Download(_MOVIELENS + "ml-1m.zip", "c4d9eecfca2ab87c1945afe126590906"),
        paper_settings={"max_length": 200},
    ),
    "beauty": NamedDataset(
        "hsd",
        (22_363, 12_101, 198_502),
        ("reviews_Beauty_5.json", "ratings_Beauty.csv"),
        Download(_AMAZON + "reviews_Beauty_5.json.gz"),
    ),
    "sports": NamedDataset(
        "hsd",
        (35_598, 18_357, 296_337),
        ("reviews_Sports_and_Outdoors_5.json", "ratings_Sports_and_Outdoors.csv"),
        Download(_AMAZON + "reviews_Sports_and_Outdoors_5.json.gz"),
    ),
    "yelp-2019": NamedDataset(
        "hsd",
        (30_494, 20_061, 317_078),
        _YELP_FILES,
        _YELP_ORIGIN,
        recipe={"since": "2019-01-01", "until": "2019-12-31"},
        caveat="Each of Yelp's releases holds different reviews, and the paper does not name its own.",
    ),
    "gowalla": NamedDataset(
        "s2hyrec",
        (48_653, 52_621, 1_807_125),
        ("loc-gowalla_totalCheckins.txt",),
        Download(
            "https://snap.stanford.edu/data/loc-gowalla_totalCheckins.txt.gz",
            "8ebd5ed2dd376d8982987c49429cb9f9",
        ),
        caveat=_UNSTATED,
    ),
    "ml-10m": NamedDataset(
        "s2hyrec",
        (24_312, 8_688, 1_758_929),
        ("ratings.dat",),
        Download(_MOVIELENS + "ml-10m.zip", "ce571fd55effeba0271552578f2648bd"),
        caveat=_UNSTATED,
    ),
    "yelp": NamedDataset("s2hyrec", (19_751, 38_391, 1_467_157), _YELP_FILES, _YELP_ORIGIN, caveat=_UNSTATED),
    "tmall": NamedDataset(
        "s2hyrec",
        (212_077, 99_193, 3_938_991),
        ("user_log_format1.csv", "ijcai2016_taobao.csv", "UserBehavior.csv", "t_alibaba_data.csv"),
        "Alibaba Tianchi, with an account (https://tianchi.aliyun.com/dataset/42, /53 or /649)",
        caveat="The paper does not say which Tmall log it used, or how it filtered it.",
    ),
}


def default_data_dir() -> str:
    return os.environ.get("TFREC_DENOISE_DATA") or "data"


def locate(name: str, config: DataConfig) -> tuple[Path, dict[str, Any]]:
    """A data set's file, downloaded if need be, and the settings that the paper's recipe adds for it."""
    dataset = DATASETS[name]
    folder = Path(config.data_dir or default_data_dir()) / name
    wanted = dataset.files + _PREPARED
    path = _first_present(folder, wanted)
    if path is None and isinstance(dataset.origin, Download):
        fetch(dataset.origin, folder)
        path = _first_present(folder, wanted)
    if path is None:
        origin = dataset.origin.url if isinstance(dataset.origin, Download) else dataset.origin
        raise InputError(
            f"The data set {name!r} is not in {folder}. Get {' or '.join(dataset.files)} from {origin}, "
            "and put it in that folder. If it is elsewhere, give --data-dir or set TFREC_DENOISE_DATA."
        )
    return path, {} if unpacked_name(path) in _PREPARED else dataset.recipe


def _first_present(folder: Path, names: tuple[str, ...]) -> Path | None:
    """Archives unpack into a folder of their own, so look one level down too."""
    present = [path for pattern in ("*", "*/*") for path in sorted(folder.glob(pattern)) if path.is_file()]
    return next((path for name in names for path in present if unpacked_name(path) == name.lower()), None)
