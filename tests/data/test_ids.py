import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrec_denoise.data import as_ids, load_rows, read_titles
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.tables import write_table


def user_ids(source):
    return list(load_rows(source)[1].user_ids)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["007", "7", " 7 "], ["007", "7", "7"]),
        (["NA", "US", "null", ""], ["NA", "US", "null", ""]),
        (["17850.0", "17850", "NA", "null", "#N/A"], ["17850", "17850", "", "", ""]),
        (["1.0", "1.5", "1"], ["1.0", "1.5", "1"]),
        (["1.000", "1"], ["1.000", "1"]),
        (["1e+05", "1.960000000000000000e+02", "3"], ["100000", "196", "3"]),
        (["9223372036854775807", "9223372036854775806"], ["9223372036854775807", "9223372036854775806"]),
    ],
)
def test_ids_in_a_file(written, meant, save):
    assert user_ids(save("user,item\n" + "".join(f"{user},x\n" for user in written))) == meant


def test_ids_and_titles_come_back_from_csv_as_they_were_written(tmp_path):
    ids = ["=1+1", "'=1+1", "'Tis", "-Nx3kQ", "@f(1)"]
    for name in ("log.csv", "log.tsv", "log.parquet"):
        write_table(tmp_path / name, [pd.DataFrame({"user": ids, "item": ids, "title": ids})])
        assert user_ids(tmp_path / name) == ids
        assert read_titles(tmp_path / name) == dict(zip(ids, ids, strict=True))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (['"Heroes"', "Low"], ['"Heroes"', "Low"]),
        (['"Heroes"', '"Low"'], ["Heroes", "Low"]),
        (['"12"" mix"', "Low"], ['12" mix', "Low"]),
        (['"Odd" Band', '"Low"'], ['"Odd" Band', '"Low"']),
    ],
)
def test_quotes_between_tabs_are_text_unless_a_program_put_them_there(written, meant, save):
    assert user_ids(save("user\titem\n" + "".join(f"{user}\tx\n" for user in written))) == meant


def test_a_quoted_word_between_commas_is_text_where_no_value_is_quoted(save):
    assert user_ids(save('user,item\n"Odd" Band,x\n12" mix,y\n')) == ['"Odd" Band', '12" mix']
    assert user_ids(save('user,item\n"Odd" ,"x"\n')) == ["Odd"]


def test_ids_that_lost_digits_are_refused(save):
    with pytest.raises(InputError, match=r"line 3: '1.23457E\+18' .* rounded"):
        user_ids(save("user,item\n5,x\n1.23457E+18,x\n"))
    for floats in (np.array([2.0**60]), np.array([2.0**25], np.float32)):
        with pytest.raises(InputError, match="rounded"):
            user_ids(pd.DataFrame({"user": floats, "item": "x"}))


def test_long_ids_beside_missing_ones_stay_whole(save):
    frame = pd.DataFrame({"user": pd.array([2**62 + 1, None, 2**62], "Int64"), "item": "x"})
    meant = [str(2**62 + 1), "", str(2**62)]
    assert user_ids(frame) == user_ids(save(frame.to_parquet(), "log.parquet")) == meant


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(-(2**50), 2**50), min_size=1), st.sampled_from([int, float, str, np.int64]))
def test_a_callers_ids_are_the_ids_that_reading_gives(numbers, kind):
    values = list(map(kind, numbers))
    assert as_ids(values) == user_ids(pd.DataFrame({"user": values, "item": "x"})) == list(map(str, numbers))
