"""Recommendations under the caller's own ids."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data import Log, as_ids
from tfrec_denoise.data.chunks import chunks
from tfrec_denoise.data.interactions import PADDING, UNKNOWN_USER, padded
from tfrec_denoise.errors import InputError, unknown_name
from tfrec_denoise.models.base import Recommender
from tfrec_denoise.scoring.top_k import only, top_k

_PLACES_PER_FRAME = 1 << 19


@dataclass(frozen=True)
class Options:
    """What a request may ask for."""

    k: int = 10
    seen_items: str | None = None  # "remove" or "keep"; by default, as in the run's protocol
    exclude: Iterable[Any] = ()
    allow: Iterable[Any] | None = None
    titles: Mapping[Any, str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.k, int | np.integer) or self.k < 1:
            raise InputError(f"k must be a whole number of 1 or more, not {self.k!r}.")
        if self.seen_items not in (None, "remove", "keep"):
            raise unknown_name("seen_items", str(self.seen_items), ("remove", "keep"))


def numbers_of(ids: Iterable[Any], known: pd.Index) -> NDArray:
    """The place of each id among the `known`, or -1."""
    if isinstance(ids, str):
        raise InputError(f"Give a list of ids, not the single text {ids!r}.")
    return known.get_indexer(as_ids(ids)).astype(np.int32)


class Recommendations:
    def __init__(self, model: Recommender, log: Log) -> None:
        self.model, self.log = model, log
        matrix, vector = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        signature = [matrix, vector, vector, matrix, vector, tf.TensorSpec([], tf.bool)]
        self._top_k = tf.function(self._top_k_of_chunk, signature, autograph=False)

    def for_history(self, history: Iterable[Any] | None, user: Any, options: Options) -> pd.DataFrame:
        """The logged events of `user`, if given, are followed by `history`."""
        number = UNKNOWN_USER if user is None else numbers_of([user], self.log.user_ids)[0]
        if history is None and number == UNKNOWN_USER:
            asked = "Give a history or a user." if user is None else f"The run has no user {user!r}."
            raise InputError(f"{asked} A new user needs a history: --history ID,ID,...")
        events = self.log.events
        logged = events.items[:0] if number < 0 else events.items[events.offsets[number] : events.offsets[number + 1]]
        new = numbers_of(() if history is None else history, self.log.item_ids) + 1
        whole = np.concatenate([logged, new, [PADDING]]).astype(np.int32)
        items, scores = self._best(whole[None], np.array([number], np.int32), self._resolved(options))
        frame = self._frame(items, scores, options)
        frame.attrs = {"unknown_items": int((new == PADDING).sum()), "is_fallback": not whole.any()}
        return frame

    def for_users(self, users: Iterable[Any] | None, options: Options) -> Iterator[pd.DataFrame]:
        """Frames of a bounded size, in the order of `users`."""
        events, request = self.log.events, self._resolved(options)
        numbers = np.arange(events.num_users, dtype=np.int32)
        if users is not None:
            users = users if isinstance(users, str) else list(users)
            numbers = numbers_of(users, self.log.user_ids)
            if (numbers < 0).any():
                raise InputError(f"The run has no user {list(users)[np.argmin(numbers)]!r}.")
        for group in np.array_split(numbers, len(numbers) * request.k // _PLACES_PER_FRAME + 1):
            items, scores = (
                np.zeros((len(group), request.k), np.int32),
                np.zeros((len(group), request.k), np.float32),
            )
            for rows in chunks(events.lengths[group], events.num_items):
                history = padded(events.items, events.offsets[group[rows]], events.offsets[group[rows] + 1])
                items[rows], scores[rows] = self._best(history, group[rows], request)
            frame = self._frame(items, scores, options)
            frame.insert(0, "user_id", self.log.user_ids[group[np.nonzero(items)[0]]])
            yield frame

    def _resolved(self, options: Options) -> Options:
        """The options with item numbers for ids, and nothing left open."""
        return Options(
            min(options.k, self.model.num_items),
            options.seen_items or self.model.config.served_seen_items,
            numbers_of(options.exclude, self.log.item_ids) + 1,
            None if options.allow is None else numbers_of(options.allow, self.log.item_ids) + 1,
        )

    def _best(self, history: NDArray, users: NDArray, request: Options) -> tuple[NDArray, NDArray]:
        excluded = np.tile(np.asarray(request.exclude), (len(users), 1))
        if request.seen_items == "remove":
            excluded = np.hstack([excluded, history])
        allowed = np.zeros(0, np.int32) if request.allow is None else request.allow
        k = np.full(len(users), request.k, np.int32)
        items, scores = self._top_k(history, users, k, excluded, allowed, request.allow is not None)
        return items.numpy(), scores.numpy()

    def _top_k_of_chunk(
        self,
        history: tf.Tensor,
        user: tf.Tensor,
        k: tf.Tensor,
        excluded: tf.Tensor,
        allowed: tf.Tensor,
        restricted: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        rows = tf.shape(user)[0]
        scores = only(self.model.scores(history, user), tf.tile(allowed[None], [rows, 1]), tf.fill([rows], restricted))
        return top_k(scores, k, excluded)

    def _frame(self, items: NDArray, scores: NDArray, options: Options) -> pd.DataFrame:
        filled = np.nonzero(items)
        ids = self.log.item_ids[items[filled] - 1]
        frame = pd.DataFrame({"rank": filled[1] + 1, "item_id": ids, "score": scores[filled]})
        if options.titles is not None:
            titles = dict(zip(as_ids(options.titles), options.titles.values(), strict=True))
            frame["title"] = ids.map(titles).astype("str")
        return frame
