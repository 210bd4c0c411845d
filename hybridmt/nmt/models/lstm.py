"""The LSTM encoder-decoder with global attention and input feeding of Luong, Pham and Manning (2015)."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from hybridmt.nmt.models.base import Network, State
from hybridmt.nmt.settings import Shape
from hybridmt.nmt.subwords import PAD

_PAPER_WIDTH, _PAPER_RANGE = 1000, 0.02


class AttentionalLstm(Network):
    def __init__(self, shape: Shape, vocabulary_size: int) -> None:
        super().__init__(shape, vocabulary_size)
        width = shape.width
        self.source_embedding = nn.Embedding(vocabulary_size, width)
        self.target_embedding = nn.Embedding(vocabulary_size, width)
        self.encoder = nn.ModuleList(
            nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
            for _ in range(shape.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            nn.LSTMCell(width if layer else 2 * width, width) for layer in range(shape.decoder_layers)
        )
        self.attention = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width, bias=False)
        self.output = nn.Linear(width, vocabulary_size, bias=False)
        limit = (
            _PAPER_RANGE * (_PAPER_WIDTH / width) ** 0.5
        )  # the paper's, kept in proportion at other widths
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -limit, limit)

    @property
    def output_matrix(self) -> Tensor:
        return self.output.weight

    def encode(self, source: Tensor) -> tuple[State, State]:
        is_padding = source == PAD
        lengths = (~is_padding).sum(dim=1).cpu()
        states = self.source_embedding(source)
        for layer in self.encoder:
            packed = pack_padded_sequence(
                self.dropout(states), lengths, batch_first=True, enforce_sorted=False
            )
            outputs, finals = layer(packed)
            states, _ = pad_packed_sequence(outputs, batch_first=True, total_length=source.shape[1])
        hidden, cell = (final.transpose(0, 1).flatten(1) for final in finals)  # both directions, joined
        state = [*[hidden, cell] * len(self.decoder), torch.zeros_like(hidden)]
        return [self.attention(states), states, is_padding[:, None, :]], state

    def decode(self, inputs: Tensor, memory: State, state: State) -> tuple[Tensor, State]:
        keys, values, is_padding = memory
        *state, output = state
        outputs = []
        for embedded in self.target_embedding(inputs).unbind(1):
            hidden = torch.cat([embedded, output], dim=1)
            for number, layer in enumerate(self.decoder):
                own = slice(2 * number, 2 * number + 2)
                state[own] = hidden, _ = layer(self.dropout(hidden), tuple(state[own]))
            scores = hidden.view(len(keys), -1, hidden.shape[1]) @ keys.transpose(
                1, 2
            )  # [sentence, beam, source]
            context = scores.masked_fill(is_padding, -torch.inf).softmax(dim=2) @ values
            output = self.dropout(torch.tanh(self.combine(torch.cat([context.flatten(0, 1), hidden], dim=1))))
            outputs.append(output)
        return torch.stack(outputs, dim=1), [*state, output]
