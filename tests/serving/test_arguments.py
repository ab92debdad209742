import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tfrec_denoise
from tfrec_denoise import InputError
from tfrec_denoise.run.arguments import id_list, titles_by_id

SHORT_USER = Path(__file__).parents[1] / "commands" / "cases" / "short_user.csv"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("popular") / "run"
    tfrec_denoise.fit(SHORT_USER, "popularity", out=folder, progress=False, min_user_events=1, min_item_events=1)
    return folder


@pytest.fixture(scope="module")
def popular(folder):
    return tfrec_denoise.load(folder)


def test_titles_come_in_any_form(popular, tmp_path):
    table = pd.DataFrame({"price": [1, 2], "item_id": ["i1", "i2"], "title": ["One", None]})
    table.to_csv(tmp_path / "titles.csv", index=False)
    indexed = table.set_index("item_id")
    for titles in (table, indexed, indexed["title"], tmp_path / "titles.csv", str(tmp_path / "titles.csv")):
        frame = popular.recommend([], allow=["i1", "i2"], titles=titles)
        assert frame.set_index("item_id")["title"].fillna("").to_dict() == {"i1": "One", "i2": ""}
    assert set(popular.recommend_users(allow=["i1"], seen_items="keep", titles=table)["title"]) == {"One"}
    assert titles_by_id(pd.DataFrame({"id": [7.0], "Name": ["Seven"]})) == {"7": "Seven"}
    with pytest.raises(InputError, match="one named title"):
        titles_by_id(table[["item_id", "price"]])


@pytest.mark.parametrize(
    "content",
    [
        b"007\n-x\n",
        b"\xef\xbb\xbf007\r\n\r\n-x",
        b"007, -x\n",
        b"SKU\n007\n-x\n",
        b'id\titem_name\n007\t"Odd" Band\n-x\t12" mix\n',
        b"title;Item ID\na;007\nb;-x\n",
        "007\n-x".encode("utf-16"),
    ],
)
def test_ids_come_from_a_file(tmp_path, content):
    (tmp_path / "ids.txt").write_bytes(content)
    assert id_list(tmp_path / "ids.txt") == id_list(str(tmp_path / "ids.txt")) == ["007", "-x"]


@pytest.mark.parametrize(
    ("content", "ids"),
    [("book\npen\n", ["book", "pen"]), ("pen,book", ["pen", "book"]), ("book,price\npen,1", ["pen"])],
)
def test_an_id_that_could_name_a_column_is_kept_unless_it_heads_a_table(tmp_path, content, ids):
    (tmp_path / "ids.txt").write_text(content)
    assert id_list(tmp_path / "ids.txt") == ids


def test_ids_come_from_a_table(tmp_path):
    table = pd.DataFrame({"stock": [0, 0], "item_id": ["007", "NA"]})
    table.to_parquet(tmp_path / "ids.parquet")
    table.to_excel(tmp_path / "ids.xlsx", index=False)
    assert id_list(tmp_path / "ids.parquet") == id_list(tmp_path / "ids.xlsx") == id_list(table) == ["007", "NA"]


@pytest.mark.parametrize("ids", [["a b", "7", "8"], [7, 8], ["x"]])
def test_a_bare_list_loses_no_id_to_a_header(tmp_path, ids):
    pd.Series(ids).to_excel(tmp_path / "ids.xlsx", index=False, header=False)
    pd.Series(ids).to_csv(tmp_path / "ids.csv", index=False, header=False)
    assert id_list(tmp_path / "ids.xlsx") == id_list(tmp_path / "ids.csv") == list(map(str, ids))


@pytest.mark.parametrize(
    ("content", "cause"),
    [('a\n"Odd" Band\n', "line 2"), ("1,a\n2,b\n", "several columns"), ("sku,asin\n1,2\n", "one column named item_id")],
)
def test_an_unclear_list_is_refused(tmp_path, content, cause):
    (tmp_path / "ids.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        id_list(tmp_path / "ids.csv")


def test_unknown_ids_are_counted_and_named(folder, command, tmp_path):
    (tmp_path / "allow.txt").write_text("i1\ni2\nI3\n")
    flags = ["--history", "i0", "--user", "nobody", "--exclude", "i2,x,y", "--allow-file", tmp_path / "allow.txt"]
    status, output, notes = command("recommend", folder, *flags, "--json")
    result = json.loads(output)
    assert (status, result["items"]) == (0, ["i1"])
    assert [result[f"unknown_{what}"] for what in ("items", "users", "excluded", "allowed")] == [0, 1, 2, 1]
    assert all(text in notes for text in ("user: 'nobody'", "exclude: 'x', 'y'", "allow: 'I3'"))


@pytest.mark.parametrize("history", [[["i0", "i1"], ["i2"]], np.array([["i0"], ["i1"]]), [("i0", 5)]])
def test_a_list_of_lists_is_no_history(popular, history):
    for method in (popular.recommend, popular.noise_scores):
        with pytest.raises(InputError, match="one flat list"):
            method(history)


def test_an_unknown_user_is_refused_skipped_or_given_popular_items(popular, folder, command, tmp_path):
    users, counts = ["u1", "nobody", "u0"], pd.read_csv(SHORT_USER)["item_id"].value_counts()
    options = {"k": 2, "seen_items": "keep"}
    assert popular.recommend_users(**options)["user_id"].nunique() == 11
    with pytest.raises(InputError, match="no user 'nobody'"):
        popular.recommend_users(users)
    skipped = popular.recommend_users(users, unknown_users="skip", **options)
    assert (skipped["user_id"].tolist(), skipped.attrs) == (["u1", "u1", "u0", "u0"], {"unknown_users": 1})
    assert popular.recommend_users(["nobody"], unknown_users="skip").empty

    (tmp_path / "users.txt").write_text("\n".join(users))
    flags = ["--users-file", tmp_path / "users.txt", "--unknown-users", "fallback", "-k", 2, "--seen-items", "keep"]
    assert command("recommend", folder, *flags, "--out", tmp_path / "top.csv")[0] == 0
    written = pd.read_csv(tmp_path / "top.csv")
    assert written["user_id"].tolist() == np.repeat(users, 2).tolist()
    assert written["score"][2:4].tolist() == counts[:2].tolist()
