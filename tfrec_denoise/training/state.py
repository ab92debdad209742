"""How far a training has come."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from tfrec_denoise.data.split import STAGES, TRAIN
from tfrec_denoise.layers.weights import Weights


@dataclass
class State:
    """All that an interrupted training needs. Random draws, data order and curricula follow from epoch and step.

    Attributes:
        stage: the last part of the split that is being trained on.
        epochs: a record of each finished epoch.
        best_epoch: the epoch, counted from 1, that did best on validation events; 0 for none.
        best_score: its score.
        least_sound_score: under this, an epoch is clearly worse than the untrained network.
        rate_factor: what retries and callbacks have multiplied the learning rate by.
        recoveries: a record of each time that a stage was retried or rolled back.
        weights: those of each finished stage, by its name; the `best` epoch's; and the running `average`.
    """

    stage: int = TRAIN
    epochs: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float = -1.0
    least_sound_score: float = -1.0
    rate_factor: float = 1.0
    recoveries: list[dict[str, Any]] = field(default_factory=list)
    weights: dict[str, Weights] = field(default_factory=dict)

    @property
    def stage_name(self) -> str:
        return STAGES[self.stage]

    @property
    def stage_recoveries(self) -> list[dict[str, Any]]:
        return [recovery for recovery in self.recoveries if recovery["stage"] == self.stage_name]

    @property
    def is_rolled_back(self) -> bool:
        """Whether this stage has been given up."""
        return any(recovery["action"] == "rolled back" for recovery in self.stage_recoveries)

    @property
    def epochs_of_attempt(self) -> int:
        """The finished epochs of this stage since it was last retried."""
        first = max((recovery["after_epoch"] for recovery in self.stage_recoveries), default=0)
        return sum(record["stage"] == self.stage_name for record in self.epochs[first:])

    @property
    def finished_weights(self) -> dict[str, Weights]:
        """The weights of each finished stage, in order."""
        return {name: self.weights[name] for name in STAGES.values() if name in self.weights}


class StateStore(Protocol):
    """Where a `State` outlives its process."""

    @property
    def is_due(self) -> bool:
        """Whether it is time for another `save`."""

    def save(self, state: State) -> None: ...

    def load(self) -> State | None: ...

    def set_aside(self, weights: Weights) -> Weights:
        """The same weights, held in less memory."""
