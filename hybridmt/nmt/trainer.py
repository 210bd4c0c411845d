"""The training loop: steps, validation, early stopping, and the average of the best checkpoints."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from hybridmt.nmt import team
from hybridmt.nmt.batches import Examples, training_batches
from hybridmt.nmt.checkpoints import Checkpoint, Record, Validation
from hybridmt.nmt.learner import Failure, Learner
from hybridmt.nmt.models.base import Network
from hybridmt.nmt.schedule import Clock, learning_rate, validation_interval
from hybridmt.nmt.settings import Regime
from hybridmt.nmt.teachers import Teacher
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log, progress

_SECONDS_BETWEEN_SAVES = 120


@dataclass(frozen=True)
class Task:
    examples: Examples
    repeats: np.ndarray  # how often each example occurs in an epoch
    dev_bleu: Callable[[Network], float]
    dev_tokens: int
    teacher: Teacher | None = None


class Trainer:
    def __init__(self, network: Network, task: Task, regime: Regime, checkpoint: Path) -> None:
        """If `checkpoint` exists, training goes on from it."""
        self.network, self.task, self.regime = network, task, regime
        optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98), fused=True)
        self.checkpoint = Checkpoint(checkpoint, network, optimizer)
        self.record = self.checkpoint.record
        self.learner = Learner(network, optimizer, task.examples, task.teacher, regime)
        network.dropout.rate = regime.dropout

    def run(self) -> Record:
        """Train, and leave the best weights in the network."""
        record, regime, task = self.record, self.regime, self.task
        if record.step:
            log.info("Resuming at step %s.", f"{record.step:,}")
        team.share(self.learner)
        clock = Clock(regime, record, task.dev_tokens * team.size())  # the leader validates alone
        batches = training_batches(
            task.examples, task.repeats, regime.batch_tokens, regime.batch_sentences, regime.seed
        )
        saved = time.perf_counter()
        started, percent = saved - record.seconds, 0
        with progress("Training", 100) as advance:
            for rows in islice(batches, record.step, None):
                if record.step >= clock.steps or self._has_stalled(clock.steps):
                    break
                self._step(rows, learning_rate(regime, record.step, clock.steps))
                clock.tick()
                advance(100 * record.step // clock.steps - percent)
                percent = 100 * record.step // clock.steps
                if not clock.is_fixed:
                    continue
                interval = validation_interval(regime, clock.planned, task.dev_tokens)
                is_due = record.step == clock.steps or (
                    (clock.planned - record.step) % interval == 0 and record.step >= interval
                )
                if is_due:
                    self._validate()
                if is_due or time.perf_counter() - saved > _SECONDS_BETWEEN_SAVES:
                    saved = time.perf_counter()
                    record.steps, record.seconds = clock.steps, saved - started
                    self.checkpoint.save()
        self._keep_best()
        record.seconds = time.perf_counter() - started
        return record

    def _step(self, rows: np.ndarray, rate: float) -> None:
        record = self.record
        loss = team.call(self.learner.step, record.step, rows, rate)
        if loss is Failure.OUT_OF_MEMORY:
            raise UserError("The device has too little memory for this model. Lower --width.")
        if loss is Failure.NOT_A_NUMBER:
            raise UserError(
                f"The loss is not a number at step {record.step + 1:,}. Try a lower --learning-rate."
            )
        tokens = self.learner.tokens(rows)
        record.step += 1
        record.tokens += tokens
        record.recent_loss += loss
        record.recent_tokens += tokens

    def _ranking(self) -> list[Validation]:
        """Best first; of equals, the later one."""
        return sorted(self.record.validations, key=lambda validation: (-validation.bleu, -validation.step))

    def _has_stalled(self, steps: int) -> bool:
        # A falling learning rate brings its gains late, so the first half never counts against it.
        first = 0 if self.regime.halving_steps else steps / 2
        recent = [each for each in self.record.validations if each.step >= first][-self.regime.patience :]
        return len(recent) == self.regime.patience and self._ranking()[0].step < recent[0].step

    def _validate(self) -> None:
        record, best = self.record, self.checkpoint.best
        loss, bleu = record.recent_loss / record.recent_tokens, self.task.dev_bleu(self.network.eval())
        record.validations.append(Validation(step=record.step, loss=loss, bleu=bleu))
        record.recent_loss, record.recent_tokens = 0, 0
        log.info("Step %s: loss %.3f, dev BLEU %.2f", f"{record.step:,}", loss, bleu)
        best[record.step] = {
            name: tensor.to("cpu", copy=True) for name, tensor in self.network.state_dict().items()
        }
        self.checkpoint.best = {
            each.step: best[each.step] for each in self._ranking()[: self.regime.averaged]
        }

    def _keep_best(self) -> None:
        """The mean of the best checkpoints, unless the best one alone does better on the dev set."""
        ranking, record = self._ranking()[: self.regime.averaged], self.record
        kept = [self.checkpoint.best[validation.step] for validation in ranking]
        if len(kept) > 1:
            self.network.load_state_dict(
                {name: sum(each[name] for each in kept) / len(kept) for name in kept[0]}
            )
            record.bleu, record.averaged = self.task.dev_bleu(self.network.eval()), len(kept)
        if len(kept) == 1 or record.bleu < ranking[0].bleu:
            self.network.eval().load_state_dict(kept[0])
            record.bleu, record.averaged = ranking[0].bleu, 1
