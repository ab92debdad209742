"""The one input of training, evaluation, `recommend` and the SavedModel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import PADDING, UNKNOWN_USER, Interactions, padded
from tfrec_denoise.layers.sequences import compact, lengths_of, most_recent

_EVENT_FIELDS = ("items", "times", "types", "weights")


class Histories(NamedTuple):
    """A batch of users' events, oldest first. Every column is zero where `items` is padding.

    Attributes:
        items: int32 [batch, length]: item numbers.
        user: int32 [batch]: user numbers, or -1 for an unknown user.
        now: int64 [batch]: the time of the request, in the log's own unit, or 0 if it is not known.
        times: int64 [batch, length]: each event's time, likewise.
        types: int32 [batch, length]: each event's type, or 0 if it is not known.
        weights: float32 [batch, length]: how much each event counts. A gate lowers it for noise.
    """

    items: tf.Tensor
    user: tf.Tensor
    now: tf.Tensor
    times: tf.Tensor
    types: tf.Tensor
    weights: tf.Tensor

    @classmethod
    def of(cls, items: Any, user: Any = None) -> "Histories":
        """Histories of bare item numbers [batch, length]. `Histories` pass through as they are."""
        if isinstance(items, Histories):
            return items
        items = tf.cast(items, tf.int32)
        user = tf.fill(tf.shape(items)[:1], UNKNOWN_USER) if user is None else tf.cast(user, tf.int32)
        return cls(
            items=items,
            user=user,
            now=tf.zeros_like(user, tf.int64),
            times=tf.zeros_like(items, tf.int64),
            types=tf.zeros_like(items),
            weights=tf.cast(items != PADDING, tf.float32),
        )

    @classmethod
    def from_log(
        cls, events: Interactions, starts: NDArray, stops: NDArray, targets: NDArray | None = None
    ) -> "Histories":
        """The events `starts[i]:stops[i]`, as NumPy arrays.

        Args:
            events: the log.
            starts: each history's first event.
            stops: the event after each history's last.
            targets: the events to predict, whose times are those of the requests. By default, each history's last.
        """
        items = padded(events.items, starts, stops)
        requests = stops - 1 if targets is None else targets

        def column(values: NDArray | None, default: NDArray) -> NDArray:
            return default if values is None else padded(values, starts, stops)

        return cls(
            items=items,
            user=events.users[requests],
            now=np.zeros(len(starts), np.int64) if events.times is None else events.times[requests],
            times=column(events.times, np.zeros(items.shape, np.int64)),
            types=column(events.types, np.zeros(items.shape, np.int32)),
            weights=column(events.weights, (items != PADDING).astype(np.float32)),
        )

    @property
    def is_event(self) -> tf.Tensor:
        """[batch, length]: False at the padding."""
        return self.items != PADDING

    @property
    def lengths(self) -> tf.Tensor:
        """[batch]: the number of events. An empty history is read as one padding item."""
        return lengths_of(self.items)

    @property
    def later_events(self) -> tf.Tensor:
        """float32 [batch, length]: how many events follow each one."""
        return tf.cumsum(tf.cast(self.is_event, tf.float32), 1, exclusive=True, reverse=True)

    def keep(self, mask: tf.Tensor) -> "Histories":
        """The events where `mask` [batch, length] holds, with the gaps closed."""
        return self._map_events(lambda column: compact(column, mask))

    def most_recent(self, limit: int) -> "Histories":
        """The last `limit` events of each history, which must have no gaps."""
        lengths = self.lengths
        return self._map_events(lambda column: most_recent(column, lengths, limit))

    def followed_by(self, items: NDArray) -> "Histories":
        """Histories of NumPy arrays, with bare item numbers [batch, n] after them, as a visit that is going on now."""
        is_event = items != PADDING
        visit = {"items": items, "times": self.now[:, None] * is_event, "types": 0 * items, "weights": is_event}
        columns = {name: getattr(self, name) for name in _EVENT_FIELDS}
        return self._replace(**{name: np.hstack([old, visit[name]], dtype=old.dtype) for name, old in columns.items()})

    def _map_events(self, change: Callable[[tf.Tensor], tf.Tensor]) -> "Histories":
        return self._replace(**{name: change(getattr(self, name)) for name in _EVENT_FIELDS})


HISTORIES_SPEC = Histories(
    items=tf.TensorSpec([None, None], tf.int32),
    user=tf.TensorSpec([None], tf.int32),
    now=tf.TensorSpec([None], tf.int64),
    times=tf.TensorSpec([None, None], tf.int64),
    types=tf.TensorSpec([None, None], tf.int32),
    weights=tf.TensorSpec([None, None], tf.float32),
)
