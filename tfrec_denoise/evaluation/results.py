"""Ranks, with the log and the protocol that they were measured under."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.log import Log
from tfrec_denoise.data.split import TEST, split_log
from tfrec_denoise.errors import InputError
from tfrec_denoise.evaluation.metrics import summarize
from tfrec_denoise.evaluation.ranking import Cases
from tfrec_denoise.models.config import ModelConfig


@dataclass(frozen=True, eq=False)
class Evaluation:
    config: ModelConfig
    log: Log
    cases: Cases
    values: NDArray  # the rank of each case

    @property
    def metrics(self) -> dict[str, Any]:
        """The `model`, `data`, `protocol` and `test` entries of `metrics.json`."""
        events = self.log.events
        return {
            "model": self.config.title,
            "data": {"users": events.num_users, "items": events.num_items, "events": len(events)},
            "protocol": self._protocol(),
            "test": summarize(self.values),
        }

    @property
    def ranks(self) -> pd.DataFrame:
        """One row a target. The rank is missing where the target could not be recommended."""
        log, targets = self.log, self.cases.targets
        return pd.DataFrame(
            {
                "user_id": log.user_ids[log.events.users[targets]],
                "item_id": log.item_ids[log.events.items[targets] - 1],
                "rank": pd.array(np.where(np.isinf(self.values), np.nan, self.values), "Int64"),
            }
        )

    def _protocol(self) -> dict[str, Any]:
        config, sampled = self.config, self.config.candidates == "sampled"
        seen = {"keep": "kept", "remove": "removed"}[config.seen_items]
        return {
            "preset": config.preset,
            "split": config.split if self.log.parts is None else "own files",
            "candidates": f"the target and {config.sampled_negatives} unseen items" if sampled else "all items",
            "seen_items": "never candidates" if sampled else seen,
            "ties": "against the target",
            "refit_with_validation": config.refit_for_test,
            "test_targets": self.cases.available,
            "evaluated_targets": len(self.cases.targets),
        }


def cases_in_another_log(other: Log, known: Log, config: ModelConfig) -> Cases:
    """Another log's test targets under the numbers of the `known` log.

    An unknown item is skipped in a history, and is a miss as a target.
    """
    events, users = other.numbered_as(known)
    cases = Cases.of(split_log(other, config.split, config.held_out_share), TEST, config)
    if not cases.available:
        raise InputError("The log has no test event: leave-one-out needs a user with three events.")
    return replace(cases, events=events, model_users=users)
