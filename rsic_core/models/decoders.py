"""The two papers' decoders. Each call reads one word and prepares the next.

Tensors lead with (pictures, rows): a row is one caption or one beam of a picture.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.models.attention import Attention, Memory
from rsic_core.models.config import ModelConfig


class Thought(NamedTuple):
    """How a decoder arrived at one word. Where there are M + 1 entries, entry 0 has not looked."""

    state: Tensor  # (..., state_size), carried to the next word
    output: Tensor  # (..., size), which predicts the word
    step_outputs: Tensor  # (..., M, size)
    maps: Tensor  # (..., M, places)
    confidence: Tensor  # (..., M + 1), p of eq. 19
    weights: Tensor  # (..., M + 1), beta of eq. 22
    taken: Tensor  # (..., M + 1), 1 for n <= N(t) of eq. 20


def _single_look(state: Tensor, output: Tensor, attention_map: Tensor) -> Thought:
    weights = F.pad(torch.ones_like(output[..., :1]), (1, 0))
    steps, maps = output[:, :, None], attention_map[:, :, None]
    return Thought(state, output, steps, maps, torch.zeros_like(weights), weights, torch.ones_like(weights))


class LSTM(nn.Module):
    """nn.LSTMCell as one product, for inputs with any leading shape."""

    def __init__(self, input_size: int, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(input_size + width, 4 * width)
        self.sizes = [width] * 4  # stated sizes export as one operation, where `chunk` makes twenty

    def forward(self, inputs: list[Tensor], hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        admit, keep, candidate, emit = self.gates(torch.cat([*inputs, hidden], -1)).split(self.sizes, -1)
        cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        return emit.sigmoid() * cell.tanh(), cell


class RethinkingDecoder(nn.Module):
    """Looks up to M times for a word and stops by confidence. The "standard" variant is eqs. 11 to 14."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.state_size = 4 * width
        self.language = LSTM((3 if config.shortcuts else 2) * width, width)
        self.attention = Attention(config, width)
        self.rethink = LSTM(2 * width, width)
        norm = nn.LayerNorm(width) if config.output_norm else nn.Identity()
        self.predict = nn.Sequential(norm, nn.Dropout(config.dropout), nn.Linear(width, vocabulary_size))  # eq. 14
        if config.decoder == "standard":
            return
        self.query = nn.Linear(2 * width, width)
        if config.confidence == "printed":
            self.judge = nn.Sequential(nn.Linear(width, 1, bias=False), nn.ReLU())
            self.judge_bias = nn.Parameter(torch.zeros(()))
        else:
            self.judge = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1)
            )

    def confidence(self, hidden: Tensor) -> Tensor:
        if self.config.confidence == "printed":
            return torch.sigmoid(self.judge(hidden).to(hidden.dtype) + self.judge_bias)[..., 0]  # eq. 19
        return torch.sigmoid(self.judge(hidden.detach()).to(hidden.dtype))[..., 0]

    def forward(self, word: Tensor, state: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> Thought:
        config = self.config
        h1, m1, h, m = state.split(self.language.sizes, -1)
        inputs = [word, memory.mean.expand_as(word), h] if config.shortcuts else [word, h]
        h1, m1 = self.language(inputs, h1, m1)  # eqs. 11 and 15
        if config.decoder == "standard":
            seen, attention_map = self.attention(h1, memory)  # eq. 12
            h, m = self.rethink([seen, h1], h, m)  # eq. 13
            return _single_look(torch.cat([h1, m1, h, m], -1), h, attention_map)

        p = self.confidence(h1) if config.shortcuts else torch.zeros_like(h1[..., 0])
        steps = [(h1, m1, p, p, torch.ones_like(p))]
        maps: list[Tensor] = []
        remaining = 1 - p
        for n in range(1, config.max_steps + 1):
            taken = ((remaining >= epsilon) & (max_steps >= n)).to(p.dtype)  # eq. 20
            if not maps or torch.jit.is_tracing() or taken.any():  # an exported graph has no branches
                query = self.query(torch.cat([h1, h], -1))  # eq. 17
                seen, attention_map = self.attention(query, memory)  # eq. 18
                h, m = self.rethink([seen, query], h, m)  # eq. 16
                p = self.confidence(h)
            # A calibrated confidence learns from its own loss alone.
            share = p.detach() if config.confidence == "calibrated" else p
            steps.append((h, m, p, taken * share * remaining, taken))  # eq. 21
            maps.append(attention_map)
            remaining = remaining * (1 - share)

        hs, ms, confidence, beta, all_taken = (torch.stack(column, 2) for column in zip(*steps, strict=True))
        beta = beta / beta.sum(-1, keepdim=True)  # eq. 22
        h, m = (beta[..., None] * hs).sum(2), (beta[..., None] * ms).sum(2)  # eq. 23
        return Thought(
            torch.cat([h1, m1, h, m], -1), h, hs[:, :, 1:], torch.stack(maps, 2), confidence, beta, all_taken
        )


class GRUDecoder(nn.Module):
    """The objects paper's decoder: Bahdanau attention, a GRU and two dense layers."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.state_size = units = 2 * config.width
        self.attention = Attention(config, units)
        self.gru = nn.GRUCell(2 * config.width, units)
        self.predict = nn.Sequential(
            nn.Dropout(config.dropout), nn.Linear(units, units), nn.Linear(units, vocabulary_size)
        )

    def forward(self, word: Tensor, state: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> Thought:
        seen, attention_map = self.attention(state, memory)
        state = self.gru(torch.cat([seen, word], -1).flatten(0, 1), state.flatten(0, 1)).reshape(state.shape)
        return _single_look(state, state, attention_map)
