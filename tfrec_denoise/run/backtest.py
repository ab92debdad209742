"""Testing a served model on the events that came after it, beside two plain lists."""

from typing import Any

from numpy.typing import NDArray

from tfrec_denoise.data import Log
from tfrec_denoise.evaluation.held_out import EvaluationSet
from tfrec_denoise.evaluation.later import LaterEvents
from tfrec_denoise.evaluation.metrics import per_target, summarize
from tfrec_denoise.evaluation.protocol import Protocol
from tfrec_denoise.evaluation.ranking import Evaluator
from tfrec_denoise.evaluation.results import Evaluation
from tfrec_denoise.models.base import Recommender
from tfrec_denoise.training.settings import Settings

_BROKEN_DOWN = "NDCG@10"
# What says which of a log's rows, and not how to read them.
_OF_ONE_LOG = {"since", "until", "valid_file", "test_file", "label_col", "min_user_events", "min_item_events"}


def reading_options(known: Log) -> dict[str, Any]:
    """The options that read later events as the `known` log's were read, but whole."""
    return known.config.model_dump(exclude=_OF_ONE_LOG, exclude_none=True) | {
        "min_user_events": 1,
        "min_item_events": 1,
    }


def backtest(model: Recommender, protocol: Protocol, known: Log, other: Log) -> Evaluation:
    """Rank, among all items, the events of `other` that came after those of `known`.

    Args:
        model: a model that has learnt from `known` alone.
        protocol: its run's protocol, which says whether seen items are listed, and how many targets are ranked.
        known: the run's log.
        other: a log with later events.
    """
    later = LaterEvents.join(known, other)
    protocol = protocol.model_copy(
        update={"candidates": "all", "seen_items": "remove" if model.removes_seen else "keep"}
    )
    held_out = later.held_out(protocol)
    ranks = Evaluator(model, protocol).ranks(later.as_the_run_sees(held_out))
    baselines = {
        "trending": _baseline_ranks("trending", protocol.seen_items, later, held_out),
        "again": _baseline_ranks("again", "keep", later, held_out),
    }
    gains = {name: per_target(each)[_BROKEN_DOWN] for name, each in ({"model": ranks} | baselines).items()}
    breakdown = {
        group: {"targets": int(mask.sum())} | {name: float(values[mask].mean()) for name, values in gains.items()}
        for group, mask in later.groups(held_out).items()
    }
    return Evaluation(
        model.config,
        later.log,
        held_out,
        ranks,
        protocol_notes={"split": "later-events", "refit_with_validation": False, "events_not_later": later.not_later},
        more_metrics={"baselines": {name: summarize(each) for name, each in baselines.items()}, "breakdown": breakdown},
    )


def _baseline_ranks(name: str, seen_items: str, later: LaterEvents, held_out: EvaluationSet) -> NDArray:
    """A plain list counts the run's events alone, but can name any item of a history."""
    events = later.earlier_events
    model = Settings.create(name, seen_items=seen_items).create_model(events)
    model.initialize(events)
    model.fit_terms()
    return Evaluator(model, held_out.protocol).ranks(held_out)
