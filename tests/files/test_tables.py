import csv
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from tfrec_denoise import InputError
from tfrec_denoise.files.atomic import replacing
from tfrec_denoise.files.tables import write_table


def test_csv_marks_formulas_in_any_column_and_a_carriage_return_starts_no_row(tmp_path):
    frame = pd.DataFrame({"=a": ["x\r=1+1", "=2"], "b": pd.Categorical(["@f(1)", None]), "c": [["é"], {}]})
    write_table(tmp_path / "t.csv", [frame])
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["'=a", "b", "c"], ["x\r=1+1", "'@f(1)", '["é"]'], ["'=2", "", "{}"]]


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_a_workbook_holds_text_as_text_and_rounds_nothing(tmp_path, backend):
    times = pd.to_datetime(["2024-03-09 16:28:05", None])
    columns = {"=text": ["=1+1", "#N/A"], "long": [2**60 + 1, 7], "n": [1.5, None], "t": times}
    frame = pd.DataFrame(columns | {"zoned": times.tz_localize("UTC")}).convert_dtypes(dtype_backend=backend)
    write_table(tmp_path / "t.xlsx", [frame[:1], frame[1:]])
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert list(sheet.values) == [
        ("=text", "long", "n", "t", "zoned"),
        ("=1+1", "1152921504606846977", 1.5, datetime(2024, 3, 9, 16, 28, 5), "2024-03-09 16:28:05+00:00"),
        ("#N/A", "7", None, None, None),
    ]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


@pytest.mark.parametrize("text", ["a\x07", "a" * 32_768], ids=["control", "long"])
def test_text_that_a_sheet_would_alter_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="cannot hold"):
        write_table(tmp_path / "t.xlsx", [pd.DataFrame({"note": [text]})])
    assert not list(tmp_path.iterdir())


def test_parquet_takes_repeated_names_and_mixed_cells(tmp_path):
    frame = pd.DataFrame([[1, "a", 1], [2, "b", "x"]], columns=["n", "n", ""])
    write_table(tmp_path / "t.parquet", [frame.assign(tags=pd.array([[1], []], pd.ArrowDtype(pa.list_(pa.int8()))))])
    written = pd.read_parquet(tmp_path / "t.parquet")
    assert written.iloc[:, :3].to_dict("list") == {"n": [1, 2], "n.1": ["a", "b"], "Unnamed: 2": ["1", "x"]}
    assert list(map(list, written["tags"])) == [[1], []]


def test_a_draft_is_private_and_the_file_keeps_its_mode(tmp_path):
    path = tmp_path / "t.csv"
    path.touch()
    path.chmod(0o640)
    with replacing(path) as draft:
        draft.write_text("secret")
        assert draft.stat().st_mode & 0o777 == 0o600
    assert path.stat().st_mode & 0o777 == 0o640
