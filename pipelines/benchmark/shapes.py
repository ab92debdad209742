"""Random logs of chosen shapes. They hold nothing to learn but popularity, and serve only to time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tfrec_denoise.files.tables import write_table

_LEAST_EVENTS = 5
_HALF_A_YEAR = 180 * 86_400


@dataclass(frozen=True)
class Shape:
    users: int
    items: int
    events: int
    activity_spread: float = 0.8  # of the logarithm of a user's number of events
    everybody_has_one: bool = False

    def frame(self) -> pd.DataFrame:
        """Every user and every item occurs."""
        rng = np.random.default_rng(0)
        activity, appeal = rng.lognormal(0, self.activity_spread, self.users), (np.arange(self.items) + 50.0) ** -0.8
        lengths = _LEAST_EVENTS + rng.multinomial(self.events - _LEAST_EVENTS * self.users, activity / activity.sum())
        counts = 1 + rng.multinomial(self.events - self.items, appeal / appeal.sum())
        items = rng.permutation(np.repeat(rng.permutation(self.items), counts))
        if self.everybody_has_one:
            items[np.cumsum(lengths) - 1] = 0
        times = 1_400_000_000 + rng.integers(_HALF_A_YEAR, size=self.events)
        return pd.DataFrame(
            {"user_id": np.repeat(np.arange(self.users), lengths), "item_id": items, "timestamp": times}
        )

    def write(self, path: Path) -> None:
        write_table(path, [self.frame()])


SHAPES = {
    "small": Shape(2_000, 1_000, 30_000),
    "long-histories": Shape(6, 10_000, 300_000, activity_spread=0),
    "one-item-for-all": Shape(20_000, 5_000, 200_000, everybody_has_one=True),
    "million-items": Shape(10_000, 1_000_000, 1_200_000),
    "tmall-sized": Shape(212_077, 99_193, 3_938_991),  # the counts in S²HyRec's Table 1
    "five-tmalls": Shape(1_060_385, 495_965, 19_694_955),
    "ten-tmalls": Shape(2_120_770, 991_930, 39_389_910),
}
