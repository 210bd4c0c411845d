"""What each process of test_team.py runs. The leader writes down how each training ended."""

import json
import os
import sys
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch

from hybridmt.nmt import devices, learner, teachers, team
from hybridmt.nmt.batches import Examples
from hybridmt.nmt.models.storage import new_network
from hybridmt.nmt.settings import Regime, Shape
from hybridmt.nmt.trainer import Task, Trainer
from hybridmt.runtime.errors import UserError

RANDOM = np.random.default_rng(0)
EXAMPLES = Examples.from_pieces(
    *([RANDOM.integers(5, 16, RANDOM.integers(1, 12)).tolist() for _ in range(300)] for _ in range(2))
)
# The second process has a fault in the trainings with these seeds.
CRAMPED, NO_MEMORY, NOT_A_NUMBER, DIES = range(11, 15)


def network(seed=0):
    return new_network(Shape(width=32, encoder_layers=1, decoder_layers=1), 16, seed)


def train(path, teacher=None, scores=None, **changes):
    regime = Regime(**{"steps": 12, "learning_rate": 0.003, "batch_tokens": 200, "dropout": 0} | changes)
    task = Task(EXAMPLES, np.ones(300, dtype=int), lambda _: next(scores) if scores else 0.0, 30, teacher)
    try:
        record = Trainer(network(), task, regime, path).run()
    except (UserError, StopIteration) as error:
        return str(error)
    return [validation.loss for validation in record.validations]


def comparable_trainings(folder):
    """Those whose losses must not depend on the number of processes."""
    folder.mkdir()
    shares = np.full(len(EXAMPLES.target.values), 0.5, "f")
    teachers.write_top_pieces(folder, network(1).eval(), EXAMPLES, 4)
    train(folder / "resumed", scores=iter([1, 2]))
    return {
        "plain": train(folder / "plain"),
        "resumed": train(folder / "resumed"),
        "one pair a batch": train(folder / "single", batch_sentences=1),
        "cramped": train(folder / "cramped", seed=CRAMPED),
        "stops early": train(folder / "early", scores=iter([9, 1, 1, 1, 1, 1]), steps=15, patience=2),
        "cached teacher": train(folder / "cached", teachers.CachedTeacher(folder, shares, 1)),
        "exact teacher": train(folder / "exact", teachers.ExactTeacher(network(1).eval(), shares, 2)),
    }


def add_faults():
    real = learner.Learner._backpropagate

    def faulty(self, rows, scale):
        seed = self.regime.seed
        if seed == DIES:
            os._exit(9)
        if seed == NO_MEMORY or (seed == CRAMPED and len(rows) > 3):
            raise torch.OutOfMemoryError
        return real(self, rows, scale) * (np.nan if seed == NOT_A_NUMBER else 1)

    learner.Learner._backpropagate = faulty


def job(folder):
    results = comparable_trainings(folder / "two")
    # The groups were made with a long limit, since starting can take a while.
    team.share(Impatient())
    team.call(Impatient().shorten)
    time.sleep(1.5 * Impatient.seconds)
    results["minutes"] = train(folder / "minutes", steps=None, minutes=0.005)
    for name, seed in {"no memory": NO_MEMORY, "not a number": NOT_A_NUMBER, "dies": DIES}.items():
        results[name] = train(folder / name, seed=seed)
    (folder / "results.json").write_text(json.dumps(results), encoding="utf-8")


class Impatient:
    seconds = 3

    def shorten(self):
        team._orders.set_timeout(timedelta(seconds=self.seconds))


if __name__ == "__main__":
    devices.has_fast_bfloat16 = lambda device: False
    team._SIGNS_OF_LIFE = team._MOST_SILENCE.total_seconds() / 0.05
    if os.environ["RANK"] == "1":
        add_faults()
    team.run_together(lambda threads: job(Path(sys.argv[1])), "cpu", 1)
