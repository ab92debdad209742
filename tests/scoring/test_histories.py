from dataclasses import replace

import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tfrec_denoise.scoring.histories import Histories


def rows(histories):
    """Each row's events as (item, time, type, weight)."""
    columns = [np.asarray(column) for column in (histories.items, histories.times, histories.types, histories.weights)]
    return [[event for event in zip(*row, strict=True) if any(event)] for row in zip(*columns, strict=True)]


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=6), min_size=1, max_size=4), st.integers(1, 7))
def test_keeping_and_cutting_move_every_column_as_lists_do(events_of, masks, limit):
    events = events_of([[1 + place for place in range(len(mask))] for mask in masks])
    numbers = np.arange(1, len(events) + 1)
    events = replace(events, times=100 * numbers, types=numbers.astype(np.int32), weights=np.float32(1) / numbers)
    histories = Histories.from_log(events, events.offsets[:-1], events.offsets[1:])
    keep = tf.ragged.constant(masks).to_tensor(False)
    expected = [
        [event for event, kept in zip(row, mask, strict=True) if kept][-limit:]
        for row, mask in zip(rows(histories), masks, strict=True)
    ]
    assert rows(histories.keep(keep).most_recent(limit)) == expected


def test_a_request_is_at_its_targets_time_and_new_items_come_now(events_of):
    events = events_of([[4, 5, 6], [7, 8]], times=[10, 20, 30, 15, 25])
    histories = Histories.from_log(events, np.array([0, 3]), np.array([2, 4]), targets=np.array([2, 4]))
    assert (histories.user.tolist(), histories.now.tolist()) == ([0, 1], [30, 25])
    longer = histories.followed_by(np.array([[9], [0]], np.int32))
    assert rows(longer) == [[(4, 10, 0, 1), (5, 20, 0, 1), (9, 30, 0, 1)], [(7, 15, 0, 1)]]
