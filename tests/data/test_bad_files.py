"""A broken file gets a message with the file, the cause and the line, and never another kind of error."""

import gzip
import io
import pickle
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tfrec_denoise.data import load_log
from tfrec_denoise.data.reading.formats import text
from tfrec_denoise.errors import InputError

GOOD = "user,item,time\n" + "".join(f"{n % 3},{n},{1_700_000_000 + n}\n" for n in range(8))
NOTES = "user,item,note\n1,2,a\n"


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


BAD = {
    "empty": ("log.csv", "", "is empty"),
    "empty workbook": ("log.xlsx", "", "is empty"),
    "blank": ("log.csv", " \n\n", "is empty"),
    "header only": ("log.csv", "user,item,time\n", "no rows"),
    "one column": ("log.csv", "user\n1\n2\n", "one column"),
    "pickle": ("log.pkl", pickle.dumps({"user": [1]}), "line 1: this is binary"),
    "cut between fields": ("log.csv", GOOD + "1,2", r"line 10: '1,2' has 2 field"),
    "cut within a time": ("log.csv", GOOD[:-4], "line 9: the file seems cut short"),
    "extra field": ("log.csv", GOOD + "\n1,2,3,4\n", "line 11: .* has 4 field"),
    "open quote": ("log.csv", NOTES + '1,3,"b\n1,4,c\n', "line 3: a quote opens"),
    "stray quotes": ("log.csv", NOTES + '1,3,"b\n1,4,c\n1,5,"d\n', "line 3: a stray quote"),
    "quoted word among quoted values": ("log.csv", NOTES + '1,"Odd" Band,b\n1,4,"c, d"\n', "line 3: a value goes on"),
    "bad time after blank lines": ("log.csv", "Title\n" + GOOD + "\n \n1,2,soon\n", "line 13: 'soon'"),
    "cut gzip": ("log.csv.gz", gzip.compress(GOOD.encode())[:-12], "truncated"),
    "false gzip": ("log.csv.gz", GOOD, "not what its name says"),
    "false Parquet": ("log.parquet", GOOD, "not what its name says"),
    "false workbook": ("log.xlsx", zipped(a=GOOD), "not what its name says"),
    "two logs in a zip": ("log.zip", zipped(a=GOOD, b=GOOD), "Unzip it"),
    "cut JSON": (
        "log.jsonl",
        '{"user": 1, "item": 2}\n{"user": 1, "it',
        "line 2: .* not a whole JSON object",
    ),
    "cut JSON array": ("log.json", '[{"user": 1, "item": 2},\n{"user": 1, "it', "cut short .* line 2"),
    "JSON array of arrays": ("log.json", "[[1, 2], [1, 3]]", "record 1: .* not a JSON object"),
    "list of users": ("log.jsonl", '{"user": [2, 3], "item": 1}', "record 1: a cell holds several values"),
    "list cut by NumPy": ("log.csv", "user,items\n1,[1 2 ... 8 9]\n", "NumPy has cut"),
    "quotes that swallow whole rows": ("log.csv", NOTES + '1,3,"b\n1,4,c\n1,5,12"\n', "line 3: a stray quote"),
    "line after a value of two lines": ("log.csv", NOTES + '1,3,"b\nc"\n \n1,4\n', "line 6: '1,4' has 2"),
    "long id": ("log.csv", GOOD + f"{'9' * 3000},1,1700000000\n", "line 10: .* limit of 2,048"),
    "long line": ("log.csv", GOOD + "x" * 2**23 + "\n", "line 10: longer than the limit"),
    "too many columns": ("log.csv", "user,item" + ",x" * 5000 + "\n", "limit of 5,000 columns"),
}


@pytest.mark.parametrize("fault", BAD)
def test_the_message_names_the_file_and_the_cause(fault, save):
    name, content, cause = BAD[fault]
    path = save(content, name)
    with pytest.raises(InputError, match=cause) as error:
        load_log(path)
    assert str(path) in str(error.value)


@pytest.mark.parametrize("name", ["log.csv.gz", "log.zip", "log.xlsx"])
def test_a_file_that_unpacks_out_of_all_proportion_is_refused(name, save, monkeypatch):
    monkeypatch.setattr(text, "ANY_RATIO_BYTES", 2**20)
    rows = GOOD + "1,2,1700000000\n" * 200_000
    with pytest.raises(InputError, match="unpacks to more than its limit"):
        load_log(save(gzip.compress(rows.encode()) if name.endswith("gz") else zipped(a=rows), name))


def test_a_missing_file_and_a_mistyped_name(tmp_path):
    with pytest.raises(InputError, match="Found no file at"):
        load_log(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Did you mean 'ml-100k'"):
        load_log("ml100k")


SCRAPS = [
    *',;\t| "\n\n#{}[]:./-',
    "::",
    "1",
    "007",
    "1.5",
    "1e+20",
    "NA",
    "é",
    "1700000000",
    "1/2/24",
    "10:00",
]


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(
    top=st.sampled_from(["", "user,item,time\n1,2,", "user,item\n", "user;item;date;time\n1;2;", GOOD]),
    scraps=st.lists(st.sampled_from(SCRAPS), max_size=12),
)
def test_any_text_is_accounted_for_or_refused(top, scraps, save):
    try:
        summary = load_log(save(top + "".join(scraps))).summary
    except InputError:
        return
    assert summary["rows"] == summary["kept"]["events"] + sum(summary["dropped"].values())
