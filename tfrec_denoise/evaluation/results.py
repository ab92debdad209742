"""Ranks, with the log and the protocol that they were measured under."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.log import Log
from tfrec_denoise.evaluation.held_out import EvaluationSet
from tfrec_denoise.evaluation.metrics import summarize
from tfrec_denoise.models.config import ModelConfig


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `Run.evaluate` returns."""

    config: ModelConfig
    log: Log
    held_out: EvaluationSet
    values: NDArray  # the rank of each target
    protocol_notes: dict[str, Any] = field(default_factory=dict)  # what else the protocol of another log says
    more_metrics: dict[str, Any] = field(default_factory=dict)

    @property
    def metrics(self) -> dict[str, Any]:
        """The `model`, `data`, `protocol` and `test` entries of `metrics.json`, and any that later events add."""
        events = self.log.events
        return {
            "model": self.config.title,
            "data": {"users": events.num_users, "items": events.num_items, "events": len(events)},
            "protocol": self._protocol(),
            "test": summarize(self.values),
        } | self.more_metrics

    @property
    def ranks(self) -> pd.DataFrame:
        """One row a target. The rank is missing where the target could not be recommended."""
        events = self.log.events
        targets = self.held_out.targets
        return pd.DataFrame(
            {
                "user_id": self.log.users.ids_of(events.users[targets]),
                "item_id": self.log.catalog.ids_of(events.items[targets]),
                "rank": pd.array(np.where(np.isinf(self.values), np.nan, self.values), "Int64"),
            }
        )

    def _protocol(self) -> dict[str, Any]:
        protocol = self.held_out.protocol
        is_sampled = protocol.candidates == "sampled"
        seen = "removed" if protocol.removes_seen else "kept"
        return {
            "preset": self.config.preset,
            "split": protocol.split if self.log.parts is None else "own files",
            "candidates": f"the target and {protocol.sampled_negatives} unseen items" if is_sampled else "all items",
            "seen_items": "never candidates" if is_sampled else seen,
            "ties": "against the target",
            "refit_with_validation": protocol.refit_for_test,
            "test_targets": self.held_out.available,
            "evaluated_targets": len(self.held_out.targets),
        } | self.protocol_notes
