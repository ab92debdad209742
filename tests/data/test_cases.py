"""Small invented files, each of a kind that real logs come in and that is easy to misread."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tfrec_denoise.data import load_log, load_rows
from tfrec_denoise.data.summary import describe, statistics
from tfrec_denoise.errors import InputError

CASES = Path(__file__).parent / "cases"
PLAYS = {"user_col": 0, "time_col": 1, "item_col": 4}


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("tsv_quote_swallows_rows.tsv", PLAYS, (8, 6, 48)),
        ("tsv_lone_quote.tsv", PLAYS, (8, 6, 48)),
        ("list_in_cell.csv", {"item_col": "items"}, (8, 6, 44)),
        ("list_in_cell.csv", {}, (8, 6, 44)),
        ("otto.jsonl", {}, (8, 6, 48)),
        ("json_array.json", {}, (8, 6, 48)),
        ("user_to_items.json", {}, (8, 6, 48)),
        ("ga4_flat.csv", {}, (8, 6, 48)),
        ("amazon2023_5core.csv", {}, (8, 6, 48)),
    ],
)
def test_counts(name, options, counts):
    summary = load_log(CASES / name, **options).summary
    assert tuple(summary["kept"].values()) == counts
    assert not any(summary["dropped"].values())


def test_a_quote_in_a_tab_separated_id_is_text():
    assert '"Odd" Band' in load_log(CASES / "tsv_quoted_word.tsv", **PLAYS | {"item_col": 3}).item_ids


def test_an_offset_keeps_its_sign(triples):
    events = triples(load_log(CASES / "js-date.csv"))
    assert [(item, time % 86_400 / 3_600) for _, item, time in events] == [("a", 3), ("b", 11), ("c", 15)]


def test_a_duration_is_not_the_time(histories):
    log = load_log(CASES / "dwell.csv")
    assert (log.summary["columns"]["time"], histories(log)) == ("viewed_at", {"u": "a b c"})


def test_sessions_with_few_users_are_ordered_within_their_day(histories):
    assert list(histories(load_log(CASES / "diginetica_timeframe.csv")).values()) == ["901 902 901 903 904 905"] * 8


def test_a_return_on_the_same_day_is_an_event(histories):
    assert list(histories(load_log(CASES / "day_only_returns.csv")).values()) == ["A B A C D E"] * 6


def test_recboles_histories(histories):
    held_out = {"valid_file": CASES / "prefixes.valid.inter", "test_file": CASES / "prefixes.test.inter"}
    log = load_log(CASES / "prefixes.train.inter", **held_out)
    assert histories(log)["u0"] == "11 12 13 14 15 16"
    assert log.parts.tolist() == [0, 0, 0, 0, 1, 2] * 8


def test_uuids():
    log, rows = load_rows(CASES / "uuid.parquet")
    assert len(log.events) == 9
    assert list(rows.user_ids) == list(map(str, pq.read_table(CASES / "uuid.parquet")["user"].to_pylist()))


def test_sparks_unfinished_parts_are_left_out():
    assert load_log(CASES / "spark").summary["rows"] == len(pd.read_parquet(CASES / "spark")) == 48


def test_a_partition_is_a_column():
    table = load_rows(CASES / "hive")[1].table
    assert table.astype(str).to_dict("list") == pd.read_parquet(CASES / "hive").astype(str).to_dict("list")
    assert set(table.country) == {"DE", "FR"}


def test_not_set_is_no_item():
    log = load_log(CASES / "ga4_not_set.csv")
    assert (len(log.events), log.summary["dropped"]["no_item"]) == (48, 24)
    assert "view_item (48), begin_checkout (24)" in describe(log)


def test_only_clicks_are_events():
    log = load_log(CASES / "impressions.csv")
    assert (len(log.events), log.summary["dropped"]["negative"]) == (48, 144)
    assert all(item.startswith("good") for item in log.item_ids)
    assert "is_click is 0 are not events. --negative-rows keep" in describe(log)


def test_a_guest_id_is_many_visits():
    log = load_log(CASES / "guest_zero.csv")
    assert "User '0' holds 180 of 228 events in 30 visits" in describe(log)
    assert log.events.lengths.tolist() == [6] * 38
    as_one_user = load_log(CASES / "guest_zero.csv", guest_ids="none")
    assert statistics(as_one_user)["history_length"]["p95"] == 180


@pytest.mark.parametrize("separator", [None, ","])
def test_baskets_with_no_user(separator):
    with pytest.raises(InputError, match=r"'oat milk,rye bread,tea,red apples'.* baskets with no user"):
        load_log(CASES / "basket_lines.csv", separator=separator)
