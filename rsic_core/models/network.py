"""The trainable part of a captioner: features and boxes in, words out."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.models.attention import FeatureRefiner, Memory, Places
from rsic_core.models.config import ModelConfig
from rsic_core.models.decoders import BY_NAME, Decoder, DecoderOutput
from rsic_core.models.objects import CLASS, COLUMNS, CONFIDENCE

_HIDDEN = -1e4  # a score that softmax turns into exactly 0


class ObjectTokens(nn.Module):
    """One token for each box, from its class, its geometry and how many of its class there are."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.count_above = config.count_above
        self.label = nn.Embedding(len(config.object_labels) + 1, config.width)
        self.geometry = nn.Sequential(
            nn.Linear(COLUMNS, config.width), nn.ReLU(), nn.Linear(config.width, config.width)
        )
        self.count = nn.Embedding(config.max_objects + 1, config.width) if config.count_above else None
        self.norm = nn.LayerNorm(config.width)

    def forward(self, table: Tensor) -> Tensor:  # (pictures, slots, COLUMNS) -> (pictures, slots, width)
        labels = table[..., CLASS].long()
        alike = labels[:, :, None] == labels[:, None]  # (pictures, slots, slots)
        crowd = alike.float().sum(-1, keepdim=True).log()
        geometry = torch.cat([table[..., :CLASS], crowd, table[..., CLASS + 1 :]], -1)
        tokens = self.label(labels) + self.geometry(4 * geometry)
        if self.count:
            sure = table[..., CONFIDENCE] >= self.count_above
            tokens = tokens + self.count((alike & sure[:, None]).sum(-1) * sure)  # a doubtful box has count 0
        return self.norm(tokens)


def _embedding(size: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(size, width), nn.GELU(), nn.LayerNorm(width))


class CaptionNetwork(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config, size, width = config, config.feature_size, config.width
        if config.refiner == "residual":
            self.embed: nn.Module = _embedding(size, width)
        else:  # VGG16's 512 features need no embedding
            self.embed = nn.Identity() if size == width else nn.Sequential(nn.Linear(size, width), nn.ReLU())
        self.refiner = nn.Identity() if config.refiner == "none" else FeatureRefiner(config)
        self.embed_glance = _embedding(size // 2, width) if config.glances else None
        self.object_tokens = ObjectTokens(config) if config.objects == "tokens" else None
        self.wordings = nn.Embedding(len(config.wordings) + 1, width) if config.wordings else None
        self.words = nn.Embedding(vocabulary_size, width)
        self.decoder: Decoder = BY_NAME[config.decoder](config, vocabulary_size)

    def encode(self, features: Tensor, table: Tensor, wording: Tensor) -> Memory:
        """For each picture: (cells, feature_size), its `object_table`, and its wording's number or 0 for none."""
        config, prepare = self.config, self.decoder.attention.prepare
        # Training may show a sample of the cells; each then stands for several when it competes with objects.
        bias = torch.zeros_like(features[..., 0]) + math.log(config.grid**2 / int(features.shape[1]))
        if config.objects == "row":
            row = (table if config.importance else table[..., :-1]).flatten(1)
            features = torch.cat([features, F.pad(row, (0, config.feature_size - row.shape[1]))[:, None]], 1)
            bias = F.pad(bias, (0, 1))
        cells = self.refiner(self.embed(features))
        mean = cells.mean(1, keepdim=True)  # eqs. 3 and 10
        tokens = self.object_tokens(table) if self.object_tokens else cells[:, :0]
        empty = table[..., CLASS] == 0 if self.object_tokens else bias[:, :0]
        with_boxes = torch.cat([bias, empty * _HIDDEN], 1)
        places = glance = Places(*prepare(torch.cat([cells, tokens], 1)), with_boxes[:, None])
        if self.embed_glance:
            early = self.embed_glance(features[..., config.feature_size // 2 :])
            no_boxes = torch.cat([bias, torch.ones_like(empty) * _HIDDEN], 1)
            glance = Places(*prepare(torch.cat([early, tokens], 1)), no_boxes[:, None])
        return Memory(places, glance, mean, self.wordings(wording)[:, None] if self.wordings else 0 * mean)

    def read(self, memory: Memory, words: Tensor) -> DecoderOutput:
        """Teacher forcing over words (pictures, rows, length)."""
        limits = torch.tensor(self.config.max_steps), torch.tensor(self.config.epsilon)
        return self.decoder.read(self.words(words), memory, *limits)


class EncodeGraph(nn.Module):
    """What search runs once a picture. It returns the first state, then the memory's tensors."""

    def __init__(self, network: CaptionNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, table: Tensor, wording: Tensor) -> tuple[Tensor, ...]:
        places, glance, mean, wording = self.network.encode(features, table, wording)
        state = torch.zeros_like(mean[..., :1]).repeat(1, 1, self.network.decoder.state_size)
        return state, *places, *glance, mean, wording


class DecodeGraph(EncodeGraph):
    """What search runs once a word. It returns the next state, then the fields of `search.Trace`."""

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        words, state, max_steps, epsilon, *flat = inputs
        memory, decoder = Memory(Places(*flat[:3]), Places(*flat[3:6]), *flat[6:]), self.network.decoder
        decoded = decoder(self.network.words(words), state, memory, max_steps, epsilon)
        logits = decoder.predict(torch.cat([decoded.output[:, :, None], decoded.step_outputs], 2))
        return decoded.state, logits.log_softmax(-1), decoded.maps, decoded.confidence, decoded.weights, decoded.taken
