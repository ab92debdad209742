"""Recommendations under the caller's own ids."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data import Log
from tfrec_denoise.data.chunks import chunks
from tfrec_denoise.data.interactions import PADDING, UNKNOWN_USER
from tfrec_denoise.data.vocabulary import Vocabulary
from tfrec_denoise.errors import InputError, unknown_name
from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.models.base import Recommender
from tfrec_denoise.scoring.eligibility import mask_ineligible, top_k
from tfrec_denoise.scoring.histories import HISTORIES_SPEC, Histories

logger = logging.getLogger(__name__)

_PLACES_PER_FRAME = 1 << 19  # rows of one streamed frame: some tens of megabytes
_UNKNOWN_USERS = ("error", "skip", "fallback")
_EXAMPLES = 3  # unknown ids that a warning quotes


@dataclass(frozen=True)
class Options:
    """What a request may ask for. Ids are text."""

    k: int = 10
    seen_items: str | None = None  # "remove" or "keep"; by default, as in the run's protocol
    exclude: Sequence[str] = ()
    allow: Sequence[str] | None = None
    titles: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.k, int | np.integer) or self.k < 1:
            raise InputError(f"k must be a whole number of 1 or more, not {self.k!r}.")
        if self.seen_items not in (None, "remove", "keep"):
            raise unknown_name("seen_items", str(self.seen_items), ("remove", "keep"))


class _Request(NamedTuple):
    """`Options` with item numbers for ids, and nothing left open."""

    k: int
    removes_seen: bool
    excluded: NDArray
    allowed: NDArray | None
    unknown: dict[str, int]  # the number of unknown ids in each list that was given


def numbers_of(ids: Sequence[str], known: Vocabulary, what: str | None = None) -> NDArray:
    """Number ids.

    Args:
        ids: the ids.
        known: a log's users or items.
        what: their name in a warning of those that are unknown. Without one there is no warning.

    Returns:
        The number of each id, or the vocabulary's `unknown`.
    """
    numbers = known.numbers_of(ids)
    unknown = np.flatnonzero(numbers == known.unknown)
    if what and len(unknown):
        examples = ", ".join(f"{ids[place]!r:.40}" for place in unknown[:_EXAMPLES])
        logger.warning(f"The run does not know {len(unknown):,} of the {len(ids):,} id(s) in {what}: {examples}.")
    return numbers


class Recommendations:
    """A model's best items, as frames of `rank`, `item_id` and `score`."""

    def __init__(self, model: Recommender, log: Log) -> None:
        self.model = model
        self.log = log
        self._end_of_log = 0 if log.events.times is None else log.events.times.max()
        items = tf.TensorSpec([None], tf.int32)
        flag = tf.TensorSpec([], tf.bool)
        signature = [HISTORIES_SPEC, tf.TensorSpec([], tf.int32), flag, items, items, flag]
        self._top_k = Traced(self._top_k_of_chunk, *signature)

    def for_history(self, history: Sequence[str] | None, user: str | None, options: Options) -> pd.DataFrame:
        """Recommend for one request.

        Args:
            history: items, oldest first. They follow the user's logged events.
            user: a user of the log. An unknown one is taken for a new user, and needs a history.
            options: the request's options.

        Returns:
            The best items. The frame's `attrs` count the ids that the run does not know.
        """
        if history is None and (user is None or user not in self.log.users):
            asked = "Give a history or a user." if user is None else f"The run has no user {user!r}."
            raise InputError(f"{asked} A new user needs a history: --history ID,ID,...")
        number = UNKNOWN_USER if user is None else numbers_of([user], self.log.users, "user")[0]
        users = np.array([number], np.int32)
        new = self.log.catalog.numbers_of(history or ())
        history_so_far = self._logged(users).followed_by(new[None])
        request = self._request(options)
        items, scores = self._best(history_so_far, request)

        frame = self._frame(items, scores, options)
        frame.attrs = {"unknown_items": int((new == PADDING).sum()), "is_fallback": not history_so_far.items.any()}
        frame.attrs |= request.unknown
        if user is not None and number == UNKNOWN_USER:
            frame.attrs["unknown_users"] = 1
        return frame

    def for_users(self, users: Sequence[str] | None, unknown_users: str, options: Options) -> Iterator[pd.DataFrame]:
        """Recommend for many users.

        Args:
            users: the users, or None for all of the log's.
            unknown_users: "error", "skip", or "fallback" for the most popular items.
            options: the options for them all.

        Yields:
            Frames of a bounded size, in the order of `users`. Their `attrs` count the unknown ids.
        """
        ids, numbers, unknown = self._users(users, unknown_users)
        request = self._request(options)
        frames = len(numbers) * request.k // _PLACES_PER_FRAME + 1
        for places in np.array_split(np.arange(len(numbers)), frames):
            group = numbers[places]
            items = np.zeros((len(group), request.k), np.int32)
            scores = np.zeros((len(group), request.k), np.float32)
            starts, stops = self._spans(group)
            for rows in chunks(stops - starts, self.log.events.num_items):
                items[rows], scores[rows] = self._best(self._logged(group[rows]), request)
            frame = self._frame(items, scores, options)
            frame.insert(0, "user_id", ids[places[np.nonzero(items)[0]]])
            frame.attrs = request.unknown | ({"unknown_users": unknown} if unknown else {})
            yield frame

    def _users(self, users: Sequence[str] | None, unknown_users: str) -> tuple[pd.Index, NDArray, int]:
        """The ids and numbers of those to recommend for, and how many of `users` are unknown."""
        if unknown_users not in _UNKNOWN_USERS:
            raise unknown_name("unknown_users", str(unknown_users), _UNKNOWN_USERS)
        if users is None:
            return self.log.user_ids, np.arange(len(self.log.user_ids), dtype=np.int32), 0
        numbers = numbers_of(users, self.log.users, None if unknown_users == "error" else "users")
        unknown = numbers == UNKNOWN_USER
        if unknown.any() and unknown_users == "error":
            raise InputError(
                f"The run has no user {users[unknown.argmax()]!r} ({unknown.sum():,} unknown in all). "
                "Set unknown_users (--unknown-users) to 'skip', or to 'fallback' for the most popular items."
            )
        served = ~unknown | (unknown_users == "fallback")
        return pd.Index(users, dtype="str")[served], numbers[served], int(unknown.sum())

    def _spans(self, users: NDArray) -> tuple[NDArray, NDArray]:
        """Where each user's events start and stop in the log. An unknown user has none."""
        offsets = self.log.events.offsets
        return offsets[np.maximum(users, 0)], offsets[users + 1]

    def _logged(self, users: NDArray) -> Histories:
        """The users' histories in the log, asked about at its end."""
        histories = Histories.from_log(self.log.events, *self._spans(users))
        return histories._replace(user=users, now=np.full(len(users), self._end_of_log, np.int64))

    def _request(self, options: Options) -> _Request:
        excluded = numbers_of(options.exclude, self.log.catalog, "exclude")
        allowed = None if options.allow is None else numbers_of(options.allow, self.log.catalog, "allow")
        unknown = {}
        if len(excluded):
            unknown["unknown_excluded"] = int((excluded == PADDING).sum())
        if allowed is not None:
            unknown["unknown_allowed"] = int((allowed == PADDING).sum())
        removes_seen = options.seen_items == "remove" if options.seen_items else self.model.removes_seen
        return _Request(min(options.k, self.model.num_items), removes_seen, excluded, allowed, unknown)

    def _best(self, histories: Histories, request: _Request) -> tuple[NDArray, NDArray]:
        is_restricted = request.allowed is not None
        allowed = request.allowed if is_restricted else np.zeros(0, np.int32)
        items, scores = self._top_k(
            histories, request.k, request.removes_seen, request.excluded, allowed, is_restricted
        )
        return items.numpy(), scores.numpy()

    def _top_k_of_chunk(
        self,
        histories: Histories,
        k: tf.Tensor,
        removes_seen: tf.Tensor,
        excluded: tf.Tensor,
        allowed: tf.Tensor,
        is_restricted: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        def for_each_row(value: tf.Tensor) -> tf.Tensor:
            return tf.repeat(value[None], tf.size(histories.user), 0)

        filters = map(for_each_row, (excluded, allowed, is_restricted))
        scores = mask_ineligible(self.model.scores(histories), histories, removes_seen, *filters)
        return top_k(scores, for_each_row(k))

    def _frame(self, items: NDArray, scores: NDArray, options: Options) -> pd.DataFrame:
        filled = np.nonzero(items)
        ids = self.log.catalog.ids_of(items[filled])
        frame = pd.DataFrame({"rank": filled[1] + 1, "item_id": ids, "score": scores[filled]})
        if options.titles is not None:
            frame["title"] = pd.array([options.titles.get(item) for item in ids.tolist()], dtype="str")
        return frame
