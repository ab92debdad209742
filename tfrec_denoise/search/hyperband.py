"""Hyperband (Li et al., 2018), with brackets that shrink to fit the space and the limit on trials.

Keras Tuner's schedule promotes nothing until a bracket's first round is full, so a small space, a small limit or one
failed trial leaves it with short trials only.
"""

import math
from dataclasses import dataclass
from typing import Any

from keras_tuner import oracles
from keras_tuner.src.engine.trial import Trial, TrialStatus

# Keras Tuner's names for the values that place a trial in the schedule.
EPOCH_LIMIT = "tuner/epochs"
PROMOTED_FROM = "tuner/trial_id"
_HALVINGS = "tuner/bracket"
_ROUND = "tuner/round"

_FEWEST_ENTRANTS = 2  # a bracket with one would spend its short trials on choosing nothing


@dataclass
class _Bracket:
    """Trials that compete. The best of each round go on to the next, and the last round has the full budget."""

    rounds: list[list[Trial]]

    @property
    def halvings(self) -> int:
        return len(self.rounds) - 1

    @property
    def takes_entrants(self) -> bool:
        """Whether nothing is promoted yet. A later entrant would find the places taken."""
        return not any(self.rounds[1:])


class FittedHyperband(oracles.HyperbandOracle):
    """Reads the schedule off the trials so far, so a stored search needs nothing else to go on."""

    trial_limit: int | None = None  # not `max_trials`, at which Keras Tuner would cut a bracket short

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        brackets = self._rebuild_brackets()
        values = self._next_entrant(brackets) or self._next_promotion(brackets) or self._replacement_finalist()
        if values:
            return {"status": TrialStatus.RUNNING, "values": values}
        return {"status": TrialStatus.IDLE if self.ongoing_trials else TrialStatus.STOPPED}

    def _rebuild_brackets(self) -> list[_Bracket]:
        brackets: list[_Bracket] = []
        bracket_of: dict[str, _Bracket] = {}
        for trial in self.trials.values():
            values = trial.hyperparameters.values
            if PROMOTED_FROM in values:
                bracket = bracket_of[values[PROMOTED_FROM]]
            elif open_bracket := _open_bracket(brackets, values[_HALVINGS]):
                bracket = open_bracket
            else:
                bracket = _Bracket([[] for _ in range(values[_HALVINGS] + 1)])
                brackets.append(bracket)
            bracket.rounds[values[_ROUND]].append(trial)
            bracket_of[trial.trial_id] = bracket
        return brackets

    def _next_entrant(self, brackets: list[_Bracket]) -> dict[str, Any] | None:
        """New settings for the longest bracket that has room, unless the space is used up."""
        for halvings in reversed(range(self._get_num_brackets())):
            if self._has_room(brackets, halvings):
                settings = self._random_values()
                return settings and settings | self._place(halvings, 0)
        return None

    def _has_room(self, brackets: list[_Bracket], halvings: int) -> bool:
        entered = sum(len(bracket.rounds[0]) for bracket in brackets if bracket.halvings == halvings)
        if entered >= self._get_size(halvings, 0):
            return False
        if self.trial_limit is None:
            return True
        if bracket := _open_bracket(brackets, halvings):
            entrants = len(bracket.rounds[0])
            added = self._cost(entrants + 1, halvings) - self._cost(entrants, halvings)
        else:
            added = self._cost(_FEWEST_ENTRANTS if halvings else 1, halvings)
        planned = sum(self._cost(len(bracket.rounds[0]), bracket.halvings) for bracket in brackets)
        return planned + added <= self.trial_limit

    def _places(self, entrants: int, round_number: int) -> int:
        return math.ceil(entrants / self.factor**round_number)

    def _cost(self, entrants: int, halvings: int) -> int:
        """How many trials a bracket takes in all."""
        return sum(self._places(entrants, round_number) for round_number in range(halvings + 1))

    def _next_promotion(self, brackets: list[_Bracket]) -> dict[str, Any] | None:
        for bracket in brackets:
            entrants = len(bracket.rounds[0])
            for round_number in range(1, len(bracket.rounds)):
                rivals = bracket.rounds[round_number - 1]
                if any(trial.status == TrialStatus.RUNNING for trial in rivals):
                    break
                candidates = self._unpromoted(rivals)
                if candidates and len(bracket.rounds[round_number]) < self._places(entrants, round_number):
                    return self._promote(max(candidates, key=lambda trial: trial.score))
        return None

    def _replacement_finalist(self) -> dict[str, Any] | None:
        """If every trial with the full budget has failed, the trial that came nearest to it goes on."""
        candidates = self._unpromoted(list(self.trials.values()))
        if self.ongoing_trials or not candidates:
            return None
        leader = max(candidates, key=lambda trial: (trial.hyperparameters[EPOCH_LIMIT], trial.score))
        if leader.hyperparameters[EPOCH_LIMIT] == self.max_epochs:
            return None
        return self._promote(leader)

    def _unpromoted(self, trials: list[Trial]) -> list[Trial]:
        """Those of `trials` that have a score and no successor."""
        promoted = {trial.hyperparameters.values.get(PROMOTED_FROM) for trial in self.trials.values()}
        return [trial for trial in trials if trial.status == TrialStatus.COMPLETED and trial.trial_id not in promoted]

    def _promote(self, trial: Trial) -> dict[str, Any]:
        values = trial.hyperparameters.values
        entrant = values
        while PROMOTED_FROM in entrant:  # the stock schedule stored the wrong bracket with some promoted trials
            entrant = self.trials[entrant[PROMOTED_FROM]].hyperparameters.values
        return values | self._place(entrant[_HALVINGS], values[_ROUND] + 1) | {PROMOTED_FROM: trial.trial_id}

    def _place(self, halvings: int, round_number: int) -> dict[str, int]:
        return {_HALVINGS: halvings, _ROUND: round_number, EPOCH_LIMIT: self._get_epochs(halvings, round_number)}


def _open_bracket(brackets: list[_Bracket], halvings: int) -> _Bracket | None:
    return next((bracket for bracket in brackets if bracket.halvings == halvings and bracket.takes_entrants), None)
