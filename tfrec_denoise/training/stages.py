"""The one training loop: early stopping on validation events, then the refits."""

import logging
import math
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import tensorflow as tf
from tqdm.auto import tqdm

from tfrec_denoise.data.split import STAGES, TEST, TRAIN, VALID, Split
from tfrec_denoise.evaluation.metrics import summarize
from tfrec_denoise.evaluation.ranking import Cases, Ranker
from tfrec_denoise.models.base import Gated
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.models.factory import make_model
from tfrec_denoise.models.weights import Weights, get_weights, named_variables, set_weights
from tfrec_denoise.noise.training import fit_detector
from tfrec_denoise.scoring.blending import choose_blend
from tfrec_denoise.training.checkpoint import Checkpoint, State
from tfrec_denoise.training.distribution import agreed
from tfrec_denoise.training.trainer import Trainer

logger = logging.getLogger(__name__)

_FEW_EVENTS = 0.03  # as a share of the log


class Fitting:
    """Trains one model in up to three stages, each of which starts from the weights of the one before."""

    def __init__(
        self,
        config: ModelConfig,
        split: Split,
        strategy: tf.distribute.Strategy | None = None,
        checkpoint: Checkpoint | None = None,
        progress: bool = False,
        on_epoch: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        self.config, self.split, self.checkpoint = config, split, checkpoint
        self.progress, self.on_epoch = progress, on_epoch
        self.strategy = strategy or tf.distribute.get_strategy()
        with self.strategy.scope():
            self.model = make_model(config, split.events.num_users, split.events.num_items)
        self.trainer = Trainer(self.model, self.strategy)
        self.ranker = Ranker(self.model)
        self.monitored = Cases.of(split, VALID, config, config.max_monitored)
        self._monitored_gates: dict[int, Gated] = {}
        self.state = (checkpoint and checkpoint.load()) or State()
        if self.state.history:
            logger.info(f"Resuming after epoch {len(self.state.history)}.")
            set_weights(self.model, self.state.weights.pop("current"))
            self.trainer.set_state(self.state.weights.pop("optimizer"))

    def run(self) -> dict[str, Weights]:
        """Train to the end, and return the weights of each stage."""
        if self.state.stage == TRAIN:
            self.search()
            self.state.weights[STAGES[TRAIN]] = self.best_weights()
            self.state.weights["average"] = self.state.weights.pop("best", {})
            self.split.forget()
        for stage, wanted in ((VALID, self.config.refit_for_test), (TEST, self.config.refit_for_serving)):
            if wanted and self.state.stage <= stage:
                self._refit(stage)
                self.split.forget()
        return {name: self.state.weights[name] for name in STAGES.values() if name in self.state.weights}

    def search(self, epochs: int | None = None) -> None:
        """Train on the training events until validation stops improving, or `epochs` are done."""
        state, config = self.state, self.config
        events = self.split.up_to(TRAIN)
        if self.model.detector is not None and not state.history:
            set_weights(self.model.detector, events.derived(fit_detector, config.seed))
        self.trainer.observe(events)
        if not state.history:
            self.model.initialize()
        epochs = min(epochs or config.epochs, config.epochs) if self.model.trainable_weights else 0

        def stops_at() -> int:
            return min(epochs, max(config.min_epochs, state.best_epoch + config.patience))

        with self._bar("Training", len(state.history), stops_at()) as bar:
            while len(state.history) < stops_at():
                record = self._train_epoch()
                self._validate(record)
                self._finish_epoch(record)
                bar.total = stops_at()  # the time left, unless a later epoch improves
                bar.set_postfix({"loss": record["loss"], f"best {config.monitor}": state.best_score}, False)
                bar.update()

    def best_weights(self) -> Weights:
        """Put the best epoch's weights in the model, with whatever is chosen on validation events."""
        if "best" in self.state.weights:
            self._set_trained(self.state.weights["best"])
        self.model.refresh()
        if self.model.transitions is not None:
            self.model.count_transitions()
            choose_blend(self.model, self.model.transitions, self.monitored)
        return get_weights(self.model, known=self.state.weights.get("best", {}))

    def save(self) -> None:
        if self.checkpoint and self.state.history:
            # Variables, not copies of them: each is read when its turn comes to be written.
            live = {"current": named_variables(self.model), "optimizer": self.trainer.state_variables()}
            self.checkpoint.save(replace(self.state, weights=self.state.weights | live))

    def _refit(self, stage: int) -> None:
        state, name = self.state, STAGES[stage]
        state.stage = stage
        if self.checkpoint:
            for finished in state.weights.keys() & STAGES.values():
                state.weights[finished] = self.checkpoint.set_aside(state.weights[finished])
        self.trainer.observe(self.split.up_to(stage))
        done = sum(record["stage"] == name for record in state.history)
        epochs = math.ceil(self.config.refit_share * state.best_epoch)
        with self._bar(f"Refitting on {name}", done, epochs) as bar:
            for _ in range(done, epochs):
                self._finish_epoch(self._train_epoch())
                bar.update()
        self._set_trained(state.weights["average"])
        self.model.refresh()
        self.model.count_transitions()
        state.weights[name] = get_weights(self.model, known=state.weights["average"])

    def _train_epoch(self) -> dict[str, Any]:
        state = self.state
        stage = STAGES[state.stage]
        epoch = self.trainer.run_epoch(len(state.history), self.progress)
        share = self._share_of_average()
        average, trained = state.weights.get("average", {}), self._get_trained()
        if share < 1:
            trained = {name: average[name] + share * (value - average[name]) for name, value in trained.items()}
        state.weights["average"] = trained
        return {"epoch": len(state.history) + 1, "stage": stage, **asdict(epoch)}

    def _share_of_average(self) -> float:
        """The newest epoch's share of the running average, which begins as a plain mean.

        A refit begins it again, unless it adds too few events to make up for the noise of a short average.
        """
        state, decay = self.state, self.config.averaging
        goes_on = (self.split.parts == state.stage).mean() < _FEW_EVENTS
        count = 1 + sum(goes_on or record["stage"] == STAGES[state.stage] for record in state.history)
        return (1 - decay) / (1 - decay**count)

    def _validate(self, record: dict[str, Any]) -> None:
        state = self.state
        current = self._get_trained() if self.config.averaging else {}
        self._set_trained(state.weights["average"] if current else {})
        self.model.refresh()
        record["valid"] = summarize(self.ranker(self.monitored, self._monitored_gates))
        self._set_trained(current)
        score = agreed(self.strategy, record["valid"][self.config.monitor])
        if score > state.best_score:
            state.best_epoch, state.best_score = record["epoch"], score
            state.weights["best"] = state.weights["average"]

    def _finish_epoch(self, record: dict[str, Any]) -> None:
        self.state.history.append(record)
        if self.checkpoint and self.checkpoint.is_due:
            self.save()
        if self.on_epoch:
            self.on_epoch(record)

    def _get_trained(self) -> Weights:
        return {name: weight.numpy() for name, weight in named_variables(self.model).items() if weight.trainable}

    def _set_trained(self, weights: Weights) -> None:
        variables = named_variables(self.model)
        for name, value in weights.items():
            variables[name].assign(value)

    def _bar(self, title: str, done: int, total: int) -> tqdm:
        hidden = not self.progress or done >= total
        pause = 0.1 if sys.stderr.isatty() else 20  # a log file gets an occasional line
        return tqdm(desc=title, initial=done, total=total, unit="epoch", mininterval=pause, disable=hidden)
