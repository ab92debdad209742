"""Named data sets. Downloads come from a server on the loopback interface, and from nowhere else."""

import gzip
import hashlib
import json
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tfrec_denoise.data import load_log, named
from tfrec_denoise.data.download import Download
from tfrec_denoise.data.summary import describe
from tfrec_denoise.errors import InputError

REAL = Path(__file__).parents[3] / "shared" / "data"
needs_real_logs = pytest.mark.skipif(not REAL.is_dir(), reason="the real logs are not in ../shared/data")
WHOLE = {"min_user_events": 1, "min_item_events": 1}
JUNE_2019 = 1_559_347_200
REVIEW = {"reviewerID": "1", "asin": "2", "reviewTime": "06 1, 2019", "unixReviewTime": JUNE_2019}
VISIT = {"review_id": "r", "user_id": "1", "business_id": "2", "stars": 4.0, "date": "2019-06-01 00:00:00"}


@pytest.fixture(autouse=True)
def no_real_addresses(monkeypatch):
    for name, dataset in named.DATASETS.items():
        if isinstance(dataset.origin, Download):
            monkeypatch.setitem(named.DATASETS, name, replace(dataset, origin="its publisher"))


@pytest.fixture
def publish(tmp_path, save, monkeypatch):
    """Serve a tiny ml-100k.zip, and point the data set at a given name and checksum on that server."""
    save(f"1\t2\t5\t{JUNE_2019}\n", "source/ml-100k/u.data")
    archive = Path(shutil.make_archive(tmp_path / "site" / "ml-100k", "zip", tmp_path / "source"))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(name=archive.name, md5=None):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        origin = Download(url, md5 or hashlib.md5(archive.read_bytes()).hexdigest())
        monkeypatch.setitem(named.DATASETS, "ml-100k", replace(named.DATASETS["ml-100k"], origin=origin))
        return archive

    yield publish
    server.shutdown()
    server.server_close()


def test_a_download_is_unzipped_and_kept(publish, tmp_path, triples, capsys):
    archive = publish()
    first = load_log("ml-100k", data_dir=tmp_path / "data", **WHOLE)
    archive.unlink()
    assert (
        triples(first) == triples(load_log("ml-100k", data_dir=tmp_path / "data", **WHOLE)) == [("1", "2", JUNE_2019)]
    )
    assert capsys.readouterr().out == ""


def test_an_archive_fetched_by_hand_is_used(publish, save, tmp_path, triples):
    archive = publish()
    save(archive.read_bytes(), "data/ml-100k/ml-100k.zip")
    archive.unlink()
    assert triples(load_log("ml-100k", data_dir=tmp_path / "data", **WHOLE)) == [("1", "2", JUNE_2019)]


@pytest.mark.parametrize(("fault", "cause"), [({"md5": "0" * 32}, "checksum"), ({"name": "gone.zip"}, "404")])
def test_a_failed_download_explains_the_manual_route(fault, cause, publish, tmp_path):
    publish(**fault)
    with pytest.raises(InputError, match=f"{cause}.* put it in {tmp_path}/data/ml-100k"):
        load_log("ml-100k", data_dir=tmp_path / "data", **WHOLE)
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_the_data_folder_is_the_option_then_the_variable_then_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable, option, folder in [("", None, "data"), ("env", None, "env"), ("env", "given", "given")]:
        monkeypatch.setenv("TFREC_DENOISE_DATA", variable)
        with pytest.raises(InputError, match=f"not in {tmp_path / folder / 'tmall'}.*tianchi"):
            load_log("tmall", data_dir=option)


@pytest.mark.parametrize(
    ("name", "file", "text", "day"),
    [
        ("ml-1m", "ml-1m/ratings.dat", f"1::2::5::{JUNE_2019}", "2019-06-01"),
        ("ml-10m", "ml-10M100K/ratings.dat", f"1::2::4.5::{JUNE_2019}", "2019-06-01"),
        ("beauty", "reviews_Beauty_5.json.gz", json.dumps(REVIEW), "2019-06-01"),
        ("sports", "ratings_Sports_and_Outdoors.csv", f"1,2,5.0,{JUNE_2019}", "2019-06-01"),
        (
            "gowalla",
            "loc-gowalla_totalCheckins.txt.gz",
            "1\t2010-06-01T00:00:00Z\t40.6\t-73.7\t2",
            "2010-06-01",
        ),
        ("yelp", "yelp_academic_dataset_review.json", json.dumps(VISIT), "2019-06-01"),
        ("tmall", "UserBehavior.csv", f"1,2,9,pv,{JUNE_2019}", "2019-06-01"),
        ("tmall", "t_alibaba_data.csv", "user_id,brand_id,type,visit_datetime\n1,2,0,6-15", "2000-06-15"),
        (
            "tmall",
            "ijcai2016_taobao.csv",
            "use_ID,sel_ID,ite_ID,cat_ID,act_ID,time\n1,8,2,9,0,20150701",
            "2015-07-01",
        ),
        (
            "tmall",
            "user_log_format1.csv",
            "user_id,item_id,cat_id,seller_id,brand_id,time_stamp,action_type\n1,2,7,8,9,0601,0",
            "2000-06-01",
        ),
    ],
)
def test_publishers_files(name, file, text, day, save, tmp_path):
    save(gzip.compress(text.encode()) if file.endswith(".gz") else text, f"{name}/{file}")
    log = load_log(name, data_dir=tmp_path, **WHOLE)
    assert (list(log.user_ids), list(log.item_ids), log.summary["time"]["first"][:10]) == (["1"], ["2"], day)
    assert "not the paper's" in describe(log)
    assert f"{named.DATASETS[name].paper_counts[2]:,} events" in describe(log)


def test_yelp_2019_keeps_that_year(save, tmp_path):
    dates = ["2018-12-31 23:59:59", "2019-01-01 00:00:00", "2019-12-31 23:59:59", "2020-01-01 00:00:00"]
    lines = (json.dumps(VISIT | {"date": date}) for date in dates)
    save("\n".join(lines), "yelp-2019/yelp_academic_dataset_review.json")
    time = load_log("yelp-2019", data_dir=tmp_path, **WHOLE).summary["time"]
    assert [time["first"], time["last"]] == dates[1:3]


def test_demo_is_called_synthetic_and_has_labels():
    log = load_log("demo", label_col="planted_noise")
    assert "synthetic" in describe(log)
    assert set(log.events.noise_labels) == {0, 1}


@needs_real_logs
@pytest.mark.parametrize("name", ["ml-100k", "ml-1m", "beauty", "sports"])
def test_real_logs_have_the_papers_counts(name):
    summary = load_log(name, data_dir=REAL).summary
    assert summary["kept"] == summary["paper"]


@needs_real_logs
@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("ml-100k/u.data", (943, 1_682, 100_000)),
        ("ml-1m/sequences.txt.gz", (6_040, 3_706, 1_000_209)),
        ("ml-1m-first-half/ratings.dat.gz", (2_999, 3_615, 487_650)),
        ("beauty/sequences.txt", (22_363, 12_101, 198_502)),
        ("sports/sequences.txt", (35_598, 18_357, 296_337)),
        ("yelp-2019/sequences.txt", (30_431, 20_033, 316_354)),
        ("yelp-2019/interactions.csv.gz", (30_431, 20_033, 316_354)),
        ("gowalla-nyc/gowalla_events.csv.gz", (7_115, 21_509, 138_957)),
        ("tmall/t_alibaba_data.csv", (884, 9_531, 182_880)),
        ("taobao-fav/interactions.tsv.gz", (54_474, 68_010, 267_131)),
    ],
)
def test_real_logs_have_the_counts_in_their_readme(path, counts):
    assert tuple(load_log(REAL / path).summary["read"].values()) == counts
