"""A seeded simulator of clicks, so that the product runs offline. Its log is synthetic."""

import numpy as np
import pandas as pd

_GENRES = ("Jazz", "Folk", "Rock", "Soul", "Techno", "Opera", "Blues", "Reggae", "Metal", "Salsa")
_ITEMS_PER_GENRE = 40
_START = 1_700_000_000


def _item_id(item: int) -> str:
    genre, number = divmod(item, _ITEMS_PER_GENRE)
    return f"{_GENRES[genre].lower()}-{number + 1:02d}"


def simulate(users: int = 1000, noise_rate: float = 0.1, seed: int = 0) -> pd.DataFrame:
    """Columns `user_id`, `item_id`, `timestamp`, and `planted_noise`, the truth about each click.

    Each user has two lasting tastes and, now and then, a passing interest in any other genre. Within a
    genre they tend to move on to the next few records. A noisy click lands on any item.
    """
    rng = np.random.default_rng(seed)
    appeal = 1 / np.arange(3, _ITEMS_PER_GENRE + 3)
    appeal /= appeal.sum()
    rows = []
    for user in range(users):
        tastes = rng.choice(len(_GENRES), 2, replace=False)
        time = _START + int(rng.integers(90 * 86_400))
        genre, number = tastes[0], rng.choice(_ITEMS_PER_GENRE, p=appeal)
        for _ in range(8 + rng.geometric(1 / 14)):
            time += 1 + int(rng.exponential(2 * 86_400))
            is_noise = rng.random() < noise_rate
            if is_noise:
                item = rng.integers(len(_GENRES) * _ITEMS_PER_GENRE)
            else:
                if rng.random() < 0.2:
                    genre = rng.choice(tastes) if rng.random() < 0.75 else rng.integers(len(_GENRES))
                    number = rng.choice(_ITEMS_PER_GENRE, p=appeal)
                else:
                    number = (number + rng.geometric(0.4)) % _ITEMS_PER_GENRE
                item = genre * _ITEMS_PER_GENRE + number
            rows.append((f"u{user + 1:04d}", _item_id(int(item)), time, is_noise))
    return pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp", "planted_noise"])
