import itertools

import numpy as np
import pytest
import torch

from hybridmt.nmt import learner, schedule, teachers
from hybridmt.nmt.batches import Examples, with_ends
from hybridmt.nmt.models.storage import new_network
from hybridmt.nmt.search import beam_search
from hybridmt.nmt.settings import Regime, Shape
from hybridmt.nmt.trainer import Task, Trainer
from hybridmt.runtime.errors import UserError

PIECES = 16
RANDOM = np.random.default_rng(0)
ROWS = [RANDOM.integers(5, PIECES, RANDOM.integers(2, 7)).tolist() for _ in range(2040)]
DEV, COPIES = ROWS[:40], Examples.from_pieces(ROWS[40:], ROWS[40:])


def copied(network):
    return 100 * np.mean(
        [
            found[0].pieces == row
            for row, found in zip(DEV, beam_search(network, with_ends(DEV), 1), strict=True)
        ]
    )


def network_of(architecture="transformer", seed=0):
    return new_network(
        Shape(architecture=architecture, width=32, encoder_layers=1, decoder_layers=1), PIECES, seed
    )


def train(path, *, architecture="transformer", teacher=None, dev_bleu=lambda network: 0.0, **changes):
    network = network_of(architecture)
    regime = Regime(**{"steps": 12, "learning_rate": 0.01, "batch_tokens": 200, "dropout": 0.1} | changes)
    task = Task(COPIES, np.ones(2000, dtype=int), dev_bleu, dev_tokens=30, teacher=teacher)
    return network, Trainer(network, task, regime, path).run()


def weights(network):
    return torch.cat([parameter.detach().flatten() for parameter in network.parameters()])


@pytest.mark.parametrize(("architecture", "rate"), [("transformer", 0.005), ("lstm", 0.02)])
def test_both_architectures_learn_to_copy(tmp_path, architecture, rate):
    network, record = train(
        tmp_path / "a", architecture=architecture, dev_bleu=copied, steps=400, dropout=0, learning_rate=rate
    )
    assert copied(network) == record.bleu >= 90


def test_lambda_0_is_plain_training_and_another_lambda_is_not(tmp_path):
    def student(share):
        teacher = teachers.ExactTeacher(
            network_of(seed=1).eval(), np.full(len(COPIES.target.values), share, "f"), 1
        )
        return weights(train(tmp_path / str(share), teacher=teacher)[0])

    plain = weights(train(tmp_path / "plain")[0])
    assert torch.equal(student(0), plain)
    assert not torch.allclose(student(0.5), plain, atol=1e-3)


def test_a_cache_of_all_pieces_teaches_what_the_teacher_itself_does(tmp_path):
    network, shares = network_of(seed=1).eval(), np.full(len(COPIES.target.values), 0.7, "f")
    teachers.write_top_pieces(tmp_path, network, COPIES, k=PIECES)
    cached = teachers.CachedTeacher(tmp_path, shares, 2)
    records = [
        train(tmp_path / name, teacher=teacher)[1]
        for name, teacher in (("a", cached), ("b", teachers.ExactTeacher(network, shares, 2)))
    ]
    first, second = ([validation.loss for validation in record.validations] for record in records)
    assert first == pytest.approx(second, rel=2e-3)


@pytest.mark.parametrize(("kind", "expected"), [("token", [0, 1, 0, 0.5]), ("pair", [1, 1, 0, 0])])
def test_doubt_grows_with_the_teachers_loss(kind, expected):
    two_pairs = Examples.from_pieces([[5], [5]], [[5], [5]])
    doubt = teachers.distrust(
        kind, np.array([0.5, 9, 0, 3.5]), two_pairs, np.array([1.0, 2, 3, 4]), two_pairs
    )
    assert doubt.tolist() == expected


def test_an_interrupted_run_resumes_to_the_same_weights_and_stops_at_the_same_step(tmp_path):
    def run(name, scores):
        return train(tmp_path / name, steps=30, patience=3, dev_bleu=lambda network: next(scores))

    def interrupted(scores):
        yield from scores
        raise KeyboardInterrupt

    scores = [1, 2, 3, 9, 4, 5, 6, 10]  # the last is the average's
    whole, record = run("whole", iter(scores))
    assert (record.step, record.averaged) == (21, 3)
    with pytest.raises(KeyboardInterrupt):
        run("resumed", interrupted(scores[:5]))
    resumed, again = run("resumed", iter(scores[5:]))
    assert torch.equal(weights(resumed), weights(whole))
    assert again.validations == record.validations


def test_a_worse_average_is_not_kept(tmp_path):
    scores, seen = iter([1, 9, 2, 3, 8]), []

    def dev_bleu(network):
        seen.append(weights(network))
        return next(scores)

    network, record = train(tmp_path / "a", dev_bleu=dev_bleu)
    torch.testing.assert_close(seen[4], sum(seen[1:4]) / 3)
    assert torch.equal(weights(network), seen[1]) and record.bleu == 9


def test_a_loss_that_turns_nan_stops_clearly_and_spares_the_checkpoint(tmp_path):
    real, calls = learner.backpropagate, itertools.count()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(UserError, match="step 5"):
        patch.setattr(learner, "backpropagate", lambda *a: real(*a) * (np.nan if next(calls) == 4 else 1))
        train(tmp_path / "a")
    assert (tmp_path / "a").exists()
    assert torch.equal(weights(train(tmp_path / "a")[0]), weights(train(tmp_path / "b")[0]))


def test_a_batch_that_does_not_fit_is_taken_in_parts(tmp_path, monkeypatch, caplog):
    whole = train(tmp_path / "whole", dropout=0)[1]
    real = learner.backpropagate

    def cramped(outputs, *rest):
        if len(outputs) > 70:
            raise torch.OutOfMemoryError
        return real(outputs, *rest)

    monkeypatch.setattr(learner, "backpropagate", cramped)
    parts = train(tmp_path / "parts", dropout=0)[1]
    assert "4 parts" in caplog.text
    assert parts.validations[-1].loss == pytest.approx(whole.validations[-1].loss, rel=1e-3)


def test_minutes_become_a_step_count_that_a_resumed_run_keeps(tmp_path, monkeypatch):
    def run(seconds_a_step, dev_bleu):
        clock = itertools.count(step=seconds_a_step)
        monkeypatch.setattr(schedule, "time", type("Time", (), {"perf_counter": lambda: next(clock)}))
        return train(tmp_path / "a", steps=None, minutes=1, dev_bleu=dev_bleu)[1]

    scores = iter([1.0])
    with pytest.raises(StopIteration):
        run(2, lambda network: next(scores))
    assert run(0.1, lambda network: 2.0).step == int(0.92 * 60 / 2)


def test_training_keeps_within_its_minutes_when_the_machine_gets_busier(tmp_path, monkeypatch):
    times = list(itertools.accumulate([0] + [1] * 20 + [3] * 100))
    monkeypatch.setattr(schedule, "time", type("Time", (), {"perf_counter": iter(times).__next__}))
    record = train(tmp_path / "a", steps=None, minutes=1)[1]
    assert 54 <= times[record.step] <= 60
    assert record.validations[-1].step == record.step == record.steps


def test_the_learning_rate_rises_and_falls_or_halves():
    regime = Regime(learning_rate=1, batch_tokens=1, dropout=0)
    assert [schedule.learning_rate(regime, step, 100) for step in (0, 9, 55)] == [0.1, 1, 0.5]
    paper = regime.model_copy(update={"halving_steps": 10})
    assert [schedule.learning_rate(paper, step, 100) for step in (0, 9, 10, 25)] == [1, 1, 0.5, 0.25]
