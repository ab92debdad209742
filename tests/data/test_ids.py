import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrec_denoise.data import as_ids, load_rows
from tfrec_denoise.errors import InputError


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


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(-(2**50), 2**50), min_size=1), st.sampled_from([int, float, str, np.int64]))
def test_a_callers_ids_are_the_ids_that_reading_gives(numbers, kind):
    values = list(map(kind, numbers))
    assert as_ids(values) == user_ids(pd.DataFrame({"user": values, "item": "x"})) == list(map(str, numbers))
