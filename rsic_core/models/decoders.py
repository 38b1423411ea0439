"""The decoders. Each call reads one word and prepares the next.

Tensors lead with (pictures, rows): a row is one caption or one beam of a picture.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.models.attention import Attention, Memory
from rsic_core.models.config import ModelConfig


class DecoderOutput(NamedTuple):
    """How a decoder arrived at one word. Where there are M + 1 entries, entry 0 has not looked."""

    state: Tensor  # (..., state_size), carried to the next word
    output: Tensor  # (..., size), which predicts the word
    step_outputs: Tensor  # (..., M, size)
    maps: Tensor  # (..., M, places)
    confidence: Tensor  # (..., M + 1), p of eq. 19
    weights: Tensor  # (..., M + 1), beta of eq. 22
    taken: Tensor  # (..., M + 1), 1 for n <= N(t) of eq. 20


def halting(confidence: Tensor, max_steps: Tensor, epsilon: Tensor) -> tuple[Tensor, Tensor]:
    """Which steps are taken, and each one's share in the word. All three are (..., M + 1)."""
    remaining = [torch.ones_like(confidence[..., :1])]
    for p in confidence.split(1, -1)[:-1]:
        remaining.append(remaining[-1] * (1 - p))
    doubt = torch.cat(remaining, -1)  # before each step
    allowed = torch.arange(len(remaining), device=confidence.device) <= max_steps
    taken = ((doubt >= epsilon) & allowed).to(confidence.dtype)  # eq. 20
    beta = taken * confidence * doubt  # eq. 21
    return taken, beta / beta.sum(-1, keepdim=True)  # eq. 22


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


class Decoder(nn.Module):
    state_size: int
    attention: Attention
    predict: nn.Sequential

    def read(self, words: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> DecoderOutput:
        """Teacher forcing over words (pictures, rows, length, width). Each field gains the length as its third axis."""
        state, outputs = words.new_zeros(*words.shape[:2], self.state_size), []
        for word in words.unbind(2):
            outputs.append(self(word, state, memory, max_steps, epsilon))
            state = outputs[-1].state
        return DecoderOutput(*(torch.stack(field, 2) for field in zip(*outputs, strict=True)))


class _TwoLSTMs(Decoder):
    """The rethinking paper's layers: one LSTM reads the words, and the other what was seen."""

    def __init__(self, config: ModelConfig, vocabulary_size: int, words_alone: bool = False) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.state_size = (2 if words_alone else 4) * width
        self.language = LSTM((1 if words_alone else 3 if config.shortcuts else 2) * width, width)
        self.attention = Attention(config, width)
        self.rethink = LSTM(2 * width, width)
        norm = nn.LayerNorm(width) if config.output_norm else nn.Identity()
        self.predict = nn.Sequential(norm, nn.Dropout(config.dropout), nn.Linear(width, vocabulary_size))  # eq. 14


def _calibrated_judge(width: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1))


class WordwiseDecoder(_TwoLSTMs):
    """The default. Nothing seen is carried on, so a word's own looks are all that it has of the picture."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size, words_alone=True)
        self.query = nn.Linear(2 * config.width, config.width)
        self.judge = _calibrated_judge(config.width)

    def forward(self, word: Tensor, state: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> DecoderOutput:
        h1, m1 = self.language([word + memory.wording], *state.split(self.language.sizes[:2], -1))  # eq. 15
        return self.look(h1, m1, memory, max_steps, epsilon)

    def look(self, h1: Tensor, m1: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> DecoderOutput:
        h, m, places = h1, m1, memory.glance
        states, maps = [], []
        for _ in range(self.config.max_steps):
            query = self.query(torch.cat([h1, h], -1))  # eq. 17
            seen, attention_map = self.attention(query, places)  # eq. 18
            h, m = self.rethink([seen, query], h, m)  # eq. 16
            states.append(h)
            maps.append(attention_map)
            places = memory.places.avoiding(maps[self.config.glances :], self.config.no_return)
        hs = torch.stack(states, 2)  # (pictures, rows, M, width)
        confidence = F.pad(self.judge(hs.detach()).to(hs.dtype).sigmoid()[..., 0], (1, 0))  # eq. 19
        taken, beta = halting(confidence.detach(), max_steps, epsilon)  # confidence learns from its own loss alone
        output = (beta[..., 1:, None] * hs).sum(2)  # eq. 23
        return DecoderOutput(torch.cat([h1, m1], -1), output, hs, torch.stack(maps, 2), confidence, beta, taken)

    def read(self, words: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> DecoderOutput:
        """No word waits for another's looks, so all look at once."""
        states = [(torch.zeros_like(words[:, :, 0]),) * 2]
        for word in words.unbind(2):
            states.append(self.language([word + memory.wording], *states[-1]))
        h1, m1 = (torch.stack(column, 2).flatten(1, 2) for column in zip(*states[1:], strict=True))
        output = self.look(h1, m1, memory, max_steps, epsilon)
        return DecoderOutput(*(field.unflatten(1, words.shape[1:3]) for field in output))


class RethinkingDecoder(_TwoLSTMs):
    """Eqs. 15 to 23, as printed or with a calibrated confidence and no way round the attention."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size)
        self.query = nn.Linear(2 * config.width, config.width)
        if config.calibrated:
            self.judge = _calibrated_judge(config.width)
        else:
            self.judge = nn.Sequential(nn.Linear(config.width, 1, bias=False), nn.ReLU())
            self.judge_bias = nn.Parameter(torch.zeros(()))

    def confidence(self, hidden: Tensor) -> Tensor:
        if self.config.calibrated:
            return torch.sigmoid(self.judge(hidden.detach()).to(hidden.dtype))[..., 0]
        return torch.sigmoid(self.judge(hidden).to(hidden.dtype) + self.judge_bias)[..., 0]  # eq. 19

    def forward(self, word: Tensor, state: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> DecoderOutput:
        config = self.config
        h1, m1, h, m = state.split(self.language.sizes, -1)
        h1, m1 = self.language(_language_inputs(config, word, memory, h), h1, m1)  # eq. 15
        p = self.confidence(h1) if config.shortcuts else torch.zeros_like(h1[..., 0])
        steps, maps, doubt = [(h1, m1, p)], list[Tensor](), 1 - p.detach()
        for _ in range(config.max_steps):
            if not maps or torch.jit.is_tracing() or (doubt >= epsilon).any():  # an exported graph has no branches
                query = self.query(torch.cat([h1, h], -1))  # eq. 17
                seen, attention_map = self.attention(query, memory.places)  # eq. 18
                h, m = self.rethink([seen, query], h, m)  # eq. 16
                p = self.confidence(h)
            steps.append((h, m, p))
            maps.append(attention_map)
            doubt = doubt * (1 - p.detach())
        hs, ms, confidence = (torch.stack(column, 2) for column in zip(*steps, strict=True))
        taken, beta = halting(confidence.detach() if config.calibrated else confidence, max_steps, epsilon)
        h, m = (beta[..., None] * hs).sum(2), (beta[..., None] * ms).sum(2)  # eq. 23
        state = torch.cat([h1, m1, h, m], -1)
        return DecoderOutput(state, h, hs[:, :, 1:], torch.stack(maps, 2), confidence, beta, taken)


class StandardDecoder(_TwoLSTMs):
    """The rethinking paper's baseline, which looks once."""

    def forward(self, word: Tensor, state: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> DecoderOutput:
        h1, m1, h, m = state.split(self.language.sizes, -1)
        h1, m1 = self.language(_language_inputs(self.config, word, memory, h), h1, m1)  # eq. 11
        seen, attention_map = self.attention(h1, memory.places)  # eq. 12
        h, m = self.rethink([seen, h1], h, m)  # eq. 13
        return _single_look(torch.cat([h1, m1, h, m], -1), h, attention_map)


class GRUDecoder(Decoder):
    """The objects paper's decoder: Bahdanau attention, a GRU and two dense layers."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.state_size = units = 2 * config.width
        self.attention = Attention(config, units)
        self.gru = nn.GRUCell(2 * config.width, units)
        self.predict = nn.Sequential(
            nn.Dropout(config.dropout), nn.Linear(units, units), nn.Linear(units, vocabulary_size)
        )

    def forward(self, word: Tensor, state: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> DecoderOutput:
        seen, attention_map = self.attention(state, memory.places)
        state = self.gru(torch.cat([seen, word], -1).flatten(0, 1), state.flatten(0, 1)).reshape(state.shape)
        return _single_look(state, state, attention_map)


def _language_inputs(config: ModelConfig, word: Tensor, memory: Memory, context: Tensor) -> list[Tensor]:
    return [word, memory.mean.expand_as(word), context] if config.shortcuts else [word, context]


def _single_look(state: Tensor, output: Tensor, attention_map: Tensor) -> DecoderOutput:
    weights = F.pad(torch.ones_like(output[..., :1]), (1, 0))
    steps, maps = output[:, :, None], attention_map[:, :, None]
    return DecoderOutput(state, output, steps, maps, torch.zeros_like(weights), weights, torch.ones_like(weights))


BY_NAME = {"wordwise": WordwiseDecoder, "rethinking": RethinkingDecoder, "standard": StandardDecoder, "gru": GRUDecoder}
