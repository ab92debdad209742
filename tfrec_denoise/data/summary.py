"""The account of a reading: what was read, how, and what was dropped."""

from typing import Any

import numpy as np

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.log import Log
from tfrec_denoise.data.named import DATASETS, DEMO
from tfrec_denoise.data.reading.source import Source
from tfrec_denoise.data.reading.times import Times

_COUNTED = ("users", "items", "events")
_REASONS = {
    "no_user": "with no user",
    "no_item": "with no item",
    "no_time": "with no time",
    "event_type": "of other event types",
    "rating": "under the least rating",
    "since": "before the date range",
    "until": "after the date range",
    "duplicate": "exact duplicate(s)",
    "k_core": "of users with under {min_user_events} events or items with under {min_item_events}",
}


def summarise(
    dataset: str | None,
    source: Source,
    times: Times | None,
    newest_first: bool,
    read: dict[str, int],
    dropped: dict[str, int],
    events: Interactions,
) -> dict[str, Any]:
    """`Log.summary`. It holds only what costs nothing to know; `statistics` has the rest."""
    kept = dict(zip(_COUNTED, (events.num_users, events.num_items, len(events)), strict=True))
    counts = DATASETS[dataset].paper_counts if dataset else None
    paper = counts and dict(zip(_COUNTED, counts, strict=True))
    notes = [note for piece in source.pieces for note in piece.table.notes]
    time = None
    if times is None or events.times is None:
        notes.append("The log has no times, so row order is used as time, oldest first.")
    else:
        first, last = times.show(events.times.min()), times.show(events.times.max())
        time = {"form": times.form, "unit": times.unit, "first": first, "last": last}
        notes += times.notes
    if newest_first:
        notes.append("The rows run newest first, so events at the same time are taken from the bottom up.")
    if dataset == DEMO:
        notes.append("This log is synthetic: its figures say nothing about real data.")
    elif dataset and paper != kept:
        notes.append(f"The counts are not the paper's, so results are not comparable. {DATASETS[dataset].caveat}")
    return {
        "dataset": dataset,
        "files": list(map(str, source.files)),
        "format": source.pieces[0].table.format,
        "columns": {role: str(label) for role, label in source.pieces[0].labels.items()},
        "time": time,
        "rows": sum(len(piece.places) for piece in source.pieces),
        "read": read,
        "dropped": dropped,
        "kept": kept,
        "paper": paper,
        "notes": [note.strip() for note in dict.fromkeys(notes)],
    }


def statistics(log: Log) -> dict[str, Any]:
    """History lengths, and the shares of events that tie with the user's previous one or repeat an item."""
    events = log.events
    least, median, long, most = np.quantile(events.lengths, [0, 0.5, 0.95, 1], method="lower").tolist()
    ties = None
    if events.times is not None:
        ties = int(np.count_nonzero((np.diff(events.times) == 0) & (events.positions[1:] > 0))) / len(events)
    repeats = int(events.is_repeat.sum())
    return {
        "history_length": {
            "min": least,
            "median": median,
            "mean": events.lengths.mean(),
            "p95": long,
            "max": most,
        },
        "tie_share": ties,
        "repeats": repeats,
        "repeat_share": repeats / len(events),
    }


def describe(log: Log) -> str:
    """A few lines for a person: the counts, the paper's beside them, what was dropped, and the notes."""

    def counts(key: str) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in summary[key].items())

    summary, settings = log.summary, log.config.model_dump()
    name = "demo (synthetic)" if summary["dataset"] == DEMO else log.source or "DataFrame"
    columns = ", ".join(f"{role} = {label}" for role, label in summary["columns"].items())
    dropped = [f"{count:,} {_REASONS[why].format(**settings)}" for why, count in summary["dropped"].items() if count]
    lines = [("Data", name), ("Columns", columns), ("Read", counts("read"))]
    lines += [("Dropped", "; ".join(dropped) or "nothing"), ("Kept", counts("kept"))]
    if summary["paper"]:
        lines.append(("Paper", counts("paper")))
    return aligned(lines + [("Note", note) for note in summary["notes"]])


def aligned(lines: list[tuple[str, str]]) -> str:
    return "\n".join(f"{heading:<9}{text}" for heading, text in lines)
