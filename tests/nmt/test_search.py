from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.nmt import search
from hybridmt.nmt.batches import Examples, cut_batches, with_ends
from hybridmt.nmt.models.storage import new_network
from hybridmt.nmt.scoring import mean_per_pair, token_losses
from hybridmt.nmt.search import beam_search
from hybridmt.nmt.settings import Shape

SOURCES = [[5], [6, 5, 7, 7, 6], [7, 7]]


@pytest.fixture(params=["transformer", "lstm"])
def network(request):
    network = new_network(Shape(architecture=request.param, width=16, encoder_layers=2, decoder_layers=2), 8)
    torch.manual_seed(1)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return network.eval()


def scores(network, source, targets):
    examples = Examples.from_pieces([source] * len(targets), targets)
    return -mean_per_pair(token_losses(network, examples), examples)


def test_a_beam_that_holds_everything_ranks_as_scoring_every_target_does(network, monkeypatch):
    monkeypatch.setattr(search, "length_limit", lambda lengths: torch.full_like(lengths, 3))
    targets = [list(target) for length in (1, 2, 3) for target in product((5, 6, 7), repeat=length)]
    for source, found in zip(SOURCES, beam_search(network, with_ends(SOURCES), 100), strict=True):
        expected = scores(network, source, targets)
        assert [hypothesis.pieces for hypothesis in found] == [targets[at] for at in np.argsort(-expected)]
        assert [hypothesis.score for hypothesis in found] == pytest.approx(sorted(expected)[::-1], abs=1e-4)


@pytest.mark.parametrize("beam", [1, 3])
def test_padding_and_the_rest_of_the_batch_change_nothing(network, beam):
    for source, found in zip(SOURCES, beam_search(network, with_ends(SOURCES), beam), strict=True):
        (alone,) = beam_search(network, with_ends([source]), beam)
        assert [hypothesis.pieces for hypothesis in found] == [hypothesis.pieces for hypothesis in alone]
        assert len(found) == beam and 0 < len(found[0].pieces) <= 3 * (len(source) + 1) + 10
        assert found[0].score == pytest.approx(scores(network, source, [found[0].pieces])[0], abs=1e-4)


@given(st.lists(st.integers(1, 30), max_size=40), st.integers(1, 60), st.none() | st.integers(1, 5))
def test_batches_hold_every_row_once_and_keep_to_their_limits(lengths, tokens, sentences):
    lengths = np.array(lengths, dtype=int)
    batches = cut_batches(np.arange(len(lengths)), lengths, tokens, sentences)
    assert [row for rows in batches for row in rows] == list(range(len(lengths)))
    for rows in batches:
        assert len(rows) == 1 or len(rows) * lengths[rows].max() <= tokens
        assert len(rows) <= (sentences or tokens)
