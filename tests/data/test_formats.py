"""A log gives the same events however it was saved."""

import csv
import json

import pandas as pd
import pyarrow as pa
import pytest

from tfrec_denoise.data import load_log
from tfrec_denoise.data.reading.formats import delimited, text
from tfrec_denoise.errors import InputError

SAVED = {
    "plain": lambda log: log.to_csv(index=False),
    "with pandas' index": lambda log: log.to_csv(),
    "tabs": lambda log: log.to_csv(index=False, sep="\t"),
    "semicolons": lambda log: log.to_csv(index=False, sep=";"),
    "bars": lambda log: log.to_csv(index=False, sep="|"),
    "double colons": lambda log: log.to_csv(index=False, sep="|").replace("|", "::"),
    "spaces": lambda log: log.to_csv(index=False, sep=" "),
    "padded": lambda log: log.to_csv(index=False, sep=";").replace(";", " ; "),
    "all quoted": lambda log: log.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "Windows": lambda log: log.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "old Mac": lambda log: log.to_csv(index=False, lineterminator="\r"),
    "Excel's Unicode text": lambda log: log.to_csv(index=False, sep="\t").encode("utf-16"),
    "no last line break": lambda log: log.to_csv(index=False).rstrip(),
    "title": lambda log: "Clicks, by customer\nExported 2024-01-01,,\n\n" + log.to_csv(index=False),
    "separator hint": lambda log: "sep=;\n" + log.to_csv(index=False, sep=";"),
    "empty rows": lambda log: log.to_csv(index=False).replace("\n", "\n\n,,\n  \n"),
    "separator after each row": lambda log: log.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1),
    "total": lambda log: log.to_csv(index=False) + "Total,120,1700000000\n",
    "joined exports": lambda log: log[:50].to_csv(index=False) + "\ufeff" + log[50:].to_csv(index=False),
    "other names": lambda log: log.to_csv(index=False, header=["Visitor ID", "productId", "EVENT_TIME"]),
    "other order": lambda log: log.iloc[:, ::-1].to_csv(index=False),
    "RecBole": lambda log: log.to_csv(
        index=False, sep="\t", header=["user_id:token", "item_id:token", "timestamp:float"]
    ),
    "floats": lambda log: log.astype({"user_id": float, "timestamp": float}).to_csv(index=False),
    "reviews": lambda log: log.assign(text='Good,\n"very" good').to_csv(index=False),
    "long reviews": lambda log: log.assign(text="One\nline\nafter\nanother\none").to_csv(index=False),
    "Spark's escapes": lambda log: log.assign(text='{"a":1,"b":2}').to_csv(index=False).replace('""', '\\"'),
    "JSON with half an emoji": lambda log: "\n".join(
        json.dumps(event | {"text": "\U0001f600 \ud83d"}) for event in log.to_dict("records")
    ),
    "JSON Lines": lambda log: log.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_saved_in_any_way(way, clicks, expected, save, triples):
    assert triples(load_log(save(SAVED[way](clicks)))) == expected


@pytest.mark.parametrize("way", ["plain", "double colons", "empty rows", "reviews", "Windows", "JSON Lines"])
def test_block_boundaries_change_nothing(way, clicks, expected, save, triples, monkeypatch):
    for module in (text, delimited):
        monkeypatch.setattr(module, "MAX_LINE_LENGTH", 301)
    assert triples(load_log(save(SAVED[way](clicks)))) == expected


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip", "GZ"])
def test_compressed(suffix, clicks, expected, tmp_path, triples):
    clicks.to_csv(tmp_path / f"log.csv.{suffix}", index=False)
    assert triples(load_log(tmp_path / f"log.csv.{suffix}")) == expected


def test_zstandard(clicks, expected, save, triples):
    packed = pa.compress(clicks.to_csv(index=False).encode(), "zstd", asbytes=True)
    assert triples(load_log(save(packed, "log.csv.zst"))) == expected


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_parquet(zone, clicks, expected, tmp_path, triples):
    stamps = pd.to_datetime(clicks.timestamp, unit="s", utc=True).dt.tz_convert(zone)
    clicks.assign(timestamp=stamps).astype({"item_id": "category"}).to_parquet(tmp_path / "log.parquet")
    assert triples(load_log(tmp_path / "log.parquet")) == expected


def test_workbook_with_a_title_and_a_sheet_of_notes(clicks, expected, tmp_path, triples):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame({"About": ["Our clicks"]}).to_excel(book, sheet_name="Notes")
        dated = clicks.assign(timestamp=pd.to_datetime(clicks.timestamp, unit="s"))
        dated.to_excel(book, sheet_name="Clicks", index=False, startrow=2, startcol=1)
        book.sheets["Clicks"]["A1"] = "All clicks"
    assert triples(load_log(tmp_path / "log.xlsx")) == expected


def test_two_sheets_of_events_need_a_choice(clicks, expected, tmp_path, triples):
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as book:
        clicks[:9].to_excel(book, sheet_name="Sample")
        clicks.to_excel(book, sheet_name="All")
    with pytest.raises(InputError, match=r"'Sample', 'All'.*--sheet"):
        load_log(path)
    assert triples(load_log(path, sheet="all")) == triples(load_log(path, sheet=1)) == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log,
        lambda log: log.astype(object),
        lambda log: log.astype("category"),
        lambda log: log.convert_dtypes(dtype_backend="pyarrow"),
        lambda log: log.astype({"user_id": "float32", "timestamp": float}),
        lambda log: log.set_index(["user_id", "timestamp"]),
        lambda log: log.set_axis([0] * len(log)),
        lambda log: log.assign(timestamp=pd.to_datetime(log.timestamp, unit="s")),
        lambda log: log.assign(timestamp=pd.to_datetime(log.timestamp, unit="s").astype(object)),
    ],
)
def test_data_frames_are_read_and_left_alone(change, clicks, expected, triples):
    frame = change(clicks)
    before = frame.copy()
    assert triples(load_log(frame)) == expected
    pd.testing.assert_frame_equal(frame, before)


def test_parts_may_differ_in_format_and_column_order(clicks, expected, save, triples):
    folder = save(clicks[:40].to_csv(index=False), "parts/a.csv").parent
    save(clicks[40:80].iloc[:, ::-1].to_csv(index=False, sep="\t"), "parts/b.tsv")
    save(clicks[80:].to_parquet(), "parts/day=3/c.parquet")
    save(clicks[:0].to_csv(index=False), "parts/quiet-day.csv")
    save("", "parts/_SUCCESS")
    assert triples(load_log(folder)) == expected


def test_a_glob_takes_part_2_before_part_10(save, triples):
    for number in (1, 2, 10):
        folder = save(f"user,item\nu,{number}\n", f"part-{number}.csv").parent
    assert [item for _, item, _ in triples(load_log(f"{folder}/part-*.csv"))] == ["1", "2", "10"]


def test_parts_with_and_without_times_are_not_joined(clicks, save):
    save(clicks.to_csv(index=False), "interactions.csv")
    with pytest.raises(InputError, match=r"(?s)differ in their time columns.*name the files"):
        load_log(save("1 2 3\n2 3 4 5\n", "sequences.txt").parent)


def test_json_objects_may_mix_types_and_lack_keys(save, triples):
    events = [{"user": 2**64 + 1, "item": 5}, {"item": "6", "user": str(2**64 + 1)}, {"user": 1}]
    log = load_log(save("\n".join(map(json.dumps, events))))
    assert triples(log) == [(str(2**64 + 1), "5", None), (str(2**64 + 1), "6", None)]
    assert log.summary["dropped"]["no_item"] == 1


@pytest.mark.parametrize(("after_user", "gap"), [(" ", " "), ("\t", "\t"), ("\t", " "), (",", ","), (" ", ",")])
@pytest.mark.parametrize("top", ["", "# histories\n\n"])
def test_sequence_files_keep_their_order_and_repeats(after_user, gap, top, save, triples):
    histories = {"1": "9 3 3 9 4 1", "2": "3 4", "3": "5 6 5"}
    lines = "".join(f"{user}{after_user}{items.replace(' ', gap)}\n" for user, items in histories.items())
    log = load_log(save(top + lines, "data.txt"))
    assert triples(log) == [(user, item, None) for user in histories for item in histories[user].split()]
    assert any("row order" in note for note in log.summary["notes"])


def test_a_sequence_file_has_one_line_a_user(save):
    lines = "".join(f"{user} 1 2{' 3' * (user % 3)}\n" for user in [*range(150), 7])
    with pytest.raises(InputError, match="line 151: user '7' has a second line"):
        load_log(save(lines))


def test_a_legacy_encoding_must_be_named(clicks, expected, save, triples):
    path = save(clicks.to_csv(index=False).encode("cp1252"))
    line = clicks.item_id.tolist().index("café") + 2
    with pytest.raises(InputError, match=rf"line {line}: .*--encoding"):
        load_log(path)
    assert triples(load_log(path, encoding="cp1252")) == expected
