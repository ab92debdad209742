"""Order, duplicates, filters and the account of them, against plain Python."""

import json
import re
import subprocess
import sys
from argparse import Namespace
from collections import Counter
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tfrec_denoise.cli import inspect
from tfrec_denoise.data import load_log, load_rows
from tfrec_denoise.errors import InputError

SHOP = """user,item,time,event,stars,noisy,Note
a,x,2024-01-01 10:00,view,5,0,first
a,y,2024-01-31 23:59,Buy,"3,5",yes, spaced
a,y,2024-01-31 23:59,cart,3,,
,y,2024-01-02 10:00,view,4,1,
b,,2024-01-02 10:00,view,4,1,
b,x,,view,4,1,
b,x,2024-02-01 00:00,buy,,,007
"""


def plain_core(rows, per_user, per_item):
    while True:
        users, items = Counter(row[0] for row in rows), Counter(row[1] for row in rows)
        kept = [row for row in rows if users[row[0]] >= per_user and items[row[1]] >= per_item]
        if kept == rows:
            return kept
        rows = kept


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["1", "10", "2", "3"]), st.sampled_from("vwxyz"), st.integers(0, 5)),
        min_size=1,
        max_size=40,
    ),
    step=st.sampled_from([1, 10**18]),
    per_user=st.integers(1, 5),
    per_item=st.integers(1, 5),
)
def test_events_match_plain_python(rows, step, per_user, per_item, triples):
    rows = [(user, item, 1 + time * step) for user, item, time in rows]
    moves = [b[2] - a[2] for a, b in pairwise(sorted(rows, key=lambda row: row[0])) if a[0] == b[0]]
    assume(sum(move < 0 for move in moves) <= 0.9 * sum(move != 0 for move in moves))
    unique = sorted(dict.fromkeys(rows), key=lambda row: (row[0], row[2]))
    wanted = plain_core(unique, per_user, per_item)
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])

    if not wanted:
        with pytest.raises(InputError, match="leave none") as error:
            load_log(frame, min_user_events=per_user, min_item_events=per_item)
        advice = map(int, re.findall(r"\d+", str(error.value).splitlines()[0])[-2:])
        assert plain_core(unique, *advice)
        return
    log, table = load_rows(frame, min_user_events=per_user, min_item_events=per_item)
    assert triples(log) == wanted
    assert table.event.tolist() == [wanted.index(row) if row in wanted else -1 for row in rows]
    assert log.summary["dropped"]["duplicate"] == len(rows) - len(unique)
    assert list(log.item_ids) == sorted({item for _, item, _ in wanted})


def test_ties_keep_their_order_in_a_file_that_runs_newest_first(triples):
    rows = [("u", "c", 1), ("u", "a", 1), ("u", "b", 1), ("u", "z", 2), ("u", "d", 2)]
    for written in (rows, rows[::-1]):
        log = load_log(pd.DataFrame(written, columns=["user", "item", "time"]))
        assert triples(log) == rows
        assert any("newest first" in note for note in log.summary["notes"]) == (written != rows)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, ["ax", "ay", "ay", "bx"]),
        ({"duplicates": "same-time"}, ["ax", "ay", "bx"]),
        ({"event_types": "BUY, cart"}, ["ay", "ay", "bx"]),
        ({"min_rating": "3.5"}, ["ax", "ay"]),
        ({"since": "2024-01-31 23:59"}, ["ay", "ay", "bx"]),
        ({"since": "2024-02"}, ["bx"]),
        ({"since": 1706745600}, ["bx"]),
        ({"until": "2024-01-31"}, ["ax", "ay", "ay"]),
        ({"until": "20240131"}, ["ax", "ay", "ay"]),
        ({"until": "2024-01-31 12:00"}, ["ax"]),
        ({"since": 2024, "until": 2024}, ["ax", "ay", "ay", "bx"]),
    ],
)
def test_filters(options, kept, save, triples):
    log = load_log(save(SHOP), **options)
    assert [user + item for user, item, _ in triples(log)] == kept
    assert sum(log.summary["dropped"].values()) == SHOP.count("\n") - 1 - len(kept)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"event_types": "buy,click"}, "'click'. The log has: buy, cart, view"),
        ({"min_rating": 6}, "--min-rating 6 .* highest rating is 5"),
        ({"since": "2025-01-01"}, "--since .* from 2024-01-01 10:00:00 to 2024-02-01"),
        ({"until": "01/02/2024"}, "not a clear date"),
        ({"since": "2024", "time_col": "none"}, "needs times"),
        ({"min_user_events": 9}, "(?s)Use --min-user-events 3 --min-item-events 1.*view .4., buy .2.*2 users, 2 items"),
        ({"label_col": "event"}, "line 2: 'view' is not a noise label"),
    ],
)
def test_a_filter_that_cannot_work_says_what_would(options, advice, save):
    with pytest.raises(InputError, match=advice):
        load_log(save(SHOP), **options)


def test_labels_are_read_only_when_named(save):
    assert load_log(save(SHOP)).events.noise_labels is None
    assert load_log(save(SHOP), label_col="noisy").events.noise_labels.tolist() == [0, 1, -1, -1]


def test_rows_keep_the_users_text(save):
    path = save(SHOP)
    _, rows = load_rows(path, min_user_events=2, min_item_events=1)
    pd.testing.assert_frame_equal(rows.table, pd.read_csv(path, dtype=str, na_filter=False))
    assert rows.event.tolist() == [0, 1, 2, -1, -1, -1, -1]
    assert list(rows.item_ids) == list(rows.table["item"])
    assert (rows.has_header, rows.time_column, rows.files) == (True, "time", [path])


def test_an_own_split_is_ordered_by_part_and_left_whole(save, triples):
    train = save("user,item,time\nu,b,5\nu,a,4\nv,a,1\nv,c,2\n", "train.csv")
    valid = save("user,item,time\nu,c,3\n", "valid.csv")
    test = save("item,user,time\nd,v,9\nd,u,1\na,u,4\n", "test.csv")
    log = load_log(train, valid_file=valid, test_file=test)
    assert [user + item for user, item, _ in triples(log)] == ["ua", "ub", "uc", "ud", "va", "vc", "vd"]
    assert log.parts.tolist() == [0, 0, 1, 2, 0, 0, 2]
    assert list(load_log(train, test_file=test, min_item_events=2).item_ids) == ["a", "d"]


def test_an_own_split_of_sequence_files(save):
    train = save("1 5 6 7\n2 6 7\n", "train.txt")
    assert load_log(train, test_file=save("1 8\n2 5\n", "test.txt")).parts.tolist() == [0, 0, 0, 2, 0, 0, 2]
    with pytest.raises(InputError, match="repeat each user's training history"):
        load_log(train, test_file=save("1 5 6 7 8\n2 6 7 5\n", "test.txt"))


def test_a_log_can_be_read_again_from_anywhere(save, tmp_path, monkeypatch, triples):
    monkeypatch.chdir(save(SHOP).parent)
    save("user,item,time,event\na,z,2025-01-01,buy\n", "test.csv")
    log = load_log("log.csv", test_file="test.csv", event_types="buy")
    monkeypatch.chdir(tmp_path.parent)
    again = load_log(log.source, **json.loads(json.dumps(log.config.model_dump())))
    assert (triples(again), again.summary, again.config) == (triples(log), log.summary, log.config)


def test_inspect(save, capsys):
    path = save("user,item,time\na,x,1\na,y,1\na,x,2\na,x,2\nb,x,2\n,x,3\n")
    options = {"min_user_events": "1", "min_item_events": "1"}
    inspect.run(Namespace(dataset=str(path), json=True, data_options=options))
    facts = json.loads(capsys.readouterr().out)
    assert (facts["read"]["events"], facts["kept"]) == (5, {"users": 2, "items": 2, "events": 4})
    assert (facts["tie_share"], facts["repeat_share"], facts["history_length"]["max"]) == (1 / 4, 1 / 4, 3)

    inspect.run(Namespace(dataset=str(path), json=False, data_options=options))
    assert "1 with no user; 1 exact duplicate" in capsys.readouterr().out


def test_reading_imports_no_tensorflow():
    code = "import sys, tfrec_denoise.cli.inspect as i; i.load_log('demo'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tensorflow", "keras"} & set(modules.split())
