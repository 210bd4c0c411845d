"""A pre-norm Transformer with one embedding for source, target and output. CTranslate2 can run it."""

import math

import torch
from torch import Tensor, nn

from hybridmt.nmt.devices import compute_type
from hybridmt.nmt.models.base import Dropout, Network, State
from hybridmt.nmt.settings import Shape
from hybridmt.nmt.subwords import PAD

MAX_POSITIONS = 1024


def _split_heads(values: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
    """[row, position, parts * width] to `parts` times [row, head, position, width / heads]."""
    return tuple(part.transpose(1, 2) for part in values.unflatten(-1, (parts, heads, -1)).unbind(2))


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool = False
) -> Tensor:
    """[row, position, width]"""
    if queries.is_cpu:  # on sentences, torch's fused CPU kernel is much slower to backpropagate
        scores = (queries @ keys.transpose(2, 3)).mul_(queries.shape[-1] ** -0.5)
        if causal:
            mask = torch.ones(scores.shape[2:], dtype=torch.bool).tril()
        attended = (scores if mask is None else scores.masked_fill_(~mask, -math.inf)).softmax(dim=3) @ values
    else:
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, mask, is_causal=causal)
    return attended.transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.project = nn.Linear(shape.width, 3 * shape.width)
        self.output = nn.Linear(shape.width, shape.width)

    def forward(self, states: Tensor, mask: Tensor | None, past: State) -> tuple[Tensor, State]:
        """Without a mask, attention is causal. `past` holds the keys and values of earlier positions."""
        queries, keys, values = _split_heads(self.project(self.norm(states)), 3, self.heads)
        if past:
            keys, values = torch.cat([past[0], keys], dim=2), torch.cat([past[1], values], dim=2)
        return self.output(_attend(queries, keys, values, mask, causal=mask is None and not past)), [
            keys,
            values,
        ]


class CrossAttention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.output = nn.Linear(shape.width, shape.width)

    def forward(self, states: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        # A sentence's hypotheses attend as if they were further positions, so its keys are never copied.
        by_sentence = self.query(self.norm(states)).view(len(keys), -1, states.shape[-1])
        (queries,) = _split_heads(by_sentence, 1, self.heads)
        return self.output(_attend(queries, keys, values, mask)).view(states.shape)


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.expand = nn.Linear(shape.width, 4 * shape.width)
        self.output = nn.Linear(4 * shape.width, shape.width)

    def forward(self, states: Tensor) -> Tensor:
        return self.output(torch.relu_(self.expand(self.norm(states).flatten(0, 1)))).view(states.shape)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention, self.feed_forward = SelfAttention(shape), FeedForward(shape)

    def forward(self, states: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
        states = dropout(self.attention(states, mask, [])[0], states)
        return dropout(self.feed_forward(states), states)


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention, self.cross_attention = SelfAttention(shape), CrossAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, states: Tensor, memory: State, past: State, dropout: Dropout) -> tuple[Tensor, State]:
        attended, past = self.attention(states, None, past)
        states = dropout(attended, states)
        states = dropout(self.cross_attention(states, *memory), states)
        return dropout(self.feed_forward(states), states), past


class Transformer(Network):
    positions: Tensor

    def __init__(self, shape: Shape, vocabulary_size: int) -> None:
        super().__init__(shape, vocabulary_size)
        self.embedding = nn.Embedding(vocabulary_size, shape.width)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        nn.init.normal_(self.embedding.weight, std=shape.width**-0.5)
        for module in self.modules():
            if isinstance(module, nn.Linear):  # torch's own, smaller weights are slower to start learning
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)
        angles = torch.arange(MAX_POSITIONS)[:, None] * 10_000 ** (
            -torch.arange(0, shape.width, 2) / shape.width
        )
        self.register_buffer("positions", torch.cat([angles.sin(), angles.cos()], dim=1), persistent=False)

    @property
    def output_matrix(self) -> Tensor:
        return self.embedding.weight

    def _embed(self, pieces: Tensor, first_position: int) -> Tensor:
        positions = self.positions[first_position : first_position + pieces.shape[1]]
        embedded = positions.add(self.embedding(pieces), alpha=math.sqrt(self.shape.width))
        return self.dropout(embedded.to(compute_type(self.device)))

    def encode(self, source: Tensor) -> tuple[State, State]:
        mask = (source != PAD)[:, None, None, :]
        states = self._embed(source, 0)
        for layer in self.encoder:
            states = layer(states, mask, self.dropout)
        states = self.encoder_norm(states)
        projections = (layer.get_submodule("cross_attention.key_value")(states) for layer in self.decoder)
        return [*(part for both in projections for part in _split_heads(both, 2, self.shape.heads)), mask], []

    def decode(self, inputs: Tensor, memory: State, state: State) -> tuple[Tensor, State]:
        states = self._embed(inputs, state[0].shape[2] if state else 0)
        new_state: State = []
        for number, layer in enumerate(self.decoder):
            own = slice(2 * number, 2 * number + 2)
            states, past = layer(states, [*memory[own], memory[-1]], state[own], self.dropout)
            new_state += past
        return self.decoder_norm(states), new_state
