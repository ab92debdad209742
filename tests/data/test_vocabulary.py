import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrec_denoise
from tfrec_denoise.data.vocabulary import Catalog, Vocabulary

ids = st.lists(st.text("ab0", min_size=1, max_size=3), max_size=8)


@pytest.mark.parametrize(("kind", "first"), [(Vocabulary, 0), (Catalog, 1)])
@given(old=ids, new=ids)
def test_growing_renumbers_nothing(kind, first, old, new):
    old = list(dict.fromkeys(old))
    grown = kind(old).extended(new)
    assert grown.numbers_of(old).tolist() == list(range(first, first + len(old)))
    assert grown.ids_of(grown.numbers_of(new)).tolist() == new
    assert len(grown) == len({*old, *new})
    assert grown.numbers_of(["?"]).tolist() == [first - 1]


@pytest.fixture
def typed():
    clicks = {"user_id": list("uuuuvvvv"), "item_id": list("bcdebcde"), "event_type": ["view", "Buy", None, "view"] * 2}
    return tfrec_denoise.load_log(pd.DataFrame(clicks))


def test_a_run_keeps_its_event_types_and_can_list_an_item_with_no_event(typed, tmp_path):
    grown = typed.extended(users=["t"], items=["a", "b"])
    assert grown.events.items is typed.events.items
    tfrec_denoise.fit(grown, "popularity", out=tmp_path / "run", progress=False)
    run = tfrec_denoise.load(tmp_path / "run")
    assert (run.log.user_ids.tolist(), run.log.item_ids.tolist()) == (list("uvt"), list("bcdea"))
    assert (run.log.event_types.ids.tolist(), run.log.events.types.tolist()) == (["buy", "view"], [2, 1, 0, 2] * 2)
    assert run.recommend(user="u")["item_id"].tolist() == ["a"]
    assert run.recommend(user="t").attrs["is_fallback"]


def test_another_log_is_read_under_the_known_ones_numbers(typed):
    other = pd.DataFrame({"user_id": list("vvx"), "item_id": list("eaz"), "event_type": ["view", "like", "view"]})
    events, users = tfrec_denoise.load_log(other).numbered_as(typed)
    assert (events.items.tolist(), events.types.tolist(), users.tolist()) == ([4, 0, 0], [2, 0, 2], [1, -1])
