import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a new file."""

    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def triples():
    """A log's events in order, as (user, item, time) under the user's own ids."""

    def triples(log):
        events = log.events
        times = [None] * len(events) if events.times is None else events.times.tolist()
        return list(zip(log.user_ids[events.users], log.item_ids[events.items - 1], times, strict=True))

    return triples


@pytest.fixture(scope="session")
def histories(triples):
    """Each user's items in order, with spaces between them."""

    def histories(log):
        items = {}
        for user, item, _ in triples(log):
            items.setdefault(user, []).append(item)
        return {user: " ".join(own) for user, own in items.items()}

    return histories


@pytest.fixture(scope="session")
def clicks():
    """A clean log, with times in whole minutes and no ties."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "user_id": rng.integers(1, 15, 120),
            "item_id": rng.choice(["007", "7", "NA", "café", "a, b", "c3"], 120),
            "timestamp": 1_700_000_040 + 60 * rng.choice(100_000, 120, replace=False),
        }
    )


@pytest.fixture(scope="session")
def expected(clicks):
    """The events of `clicks`, worked out without the package."""
    rows = [(str(user), item, time) for user, item, time in clicks.itertuples(index=False)]
    return sorted(rows, key=lambda row: (row[0], row[2]))
