import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrec_denoise.files.formulas import marked, unmarked

FORMULAS = ["=1+1", "=A1", "+SUM(A1)", "-2+3+cmd|' /C calc'!A0", "@SUM(1)", " =1", "\t=1", "\r-f(x)", "＝1", "-a\n(1)"]
PLAIN = ["-Nx3kQ", "+x1", "@name", "-3,5", "-1e+05", "-$3.50", "+49 30 1234", "-", "-café", "a=b", "'Tis", "'-3", ""]


@pytest.mark.parametrize("dtype", ["str", object])
def test_only_what_could_run_is_marked(dtype):
    written = marked(pd.Series([*FORMULAS, *PLAIN, None], dtype=dtype))
    assert written[:-1].tolist() == [f"'{cell}" for cell in FORMULAS] + PLAIN
    assert pd.isna(written.iloc[-1])


@given(st.lists(st.text("'=+-@( \ta1", max_size=5) | st.none()))
def test_the_mark_comes_off_exactly(cells):
    text = pd.Series([*cells, "'=1", "''=1", "=1"], dtype="str")
    pd.testing.assert_series_equal(unmarked(marked(text)), text)
