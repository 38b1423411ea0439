"""The trainable part of a captioner: features and boxes in, words out."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.models.attention import FeatureRefiner, Memory
from rsic_core.models.config import ModelConfig
from rsic_core.models.decoders import GRUDecoder, RethinkingDecoder, Thought
from rsic_core.models.objects import CLASS, COLUMNS


class ObjectTokens(nn.Module):
    """One token for each box, from its class, its geometry and how many of its class there are."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.label = nn.Embedding(len(config.object_labels) + 1, config.width)
        self.geometry = nn.Sequential(
            nn.Linear(COLUMNS, config.width), nn.ReLU(), nn.Linear(config.width, config.width)
        )
        self.norm = nn.LayerNorm(config.width)

    def forward(self, table: Tensor) -> Tensor:  # (pictures, slots, COLUMNS) -> (pictures, slots, width)
        labels = table[..., CLASS].long()
        alike = (labels[:, :, None] == labels[:, None]).float().sum(-1, keepdim=True)
        geometry = torch.cat([table[..., :CLASS], alike.log(), table[..., CLASS + 1 :]], -1)
        return self.norm(self.label(labels) + self.geometry(4 * geometry))


class CaptionNetwork(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config = config
        embed = nn.Linear(config.feature_size, config.width)
        if config.refiner == "residual":
            self.embed: nn.Module = nn.Sequential(embed, nn.GELU(), nn.LayerNorm(config.width))
        else:  # VGG16's 512 features need no embedding
            self.embed = nn.Identity() if config.feature_size == config.width else nn.Sequential(embed, nn.ReLU())
        self.refiner = nn.Identity() if config.refiner == "none" else FeatureRefiner(config)
        self.object_tokens = ObjectTokens(config) if config.objects == "tokens" else None
        self.words = nn.Embedding(vocabulary_size, config.width)
        self.decoder = (GRUDecoder if config.decoder == "gru" else RethinkingDecoder)(config, vocabulary_size)

    def remember(self, features: Tensor, table: Tensor) -> Memory:
        """Features are (pictures, cells, feature_size). The table is that of `object_table`, for each picture."""
        config = self.config
        # Training may show a sample of the cells; each then stands for several when it competes with objects.
        bias = torch.zeros_like(features[..., 0]) + (
            math.log(config.grid**2 / features.shape[1]) if self.training else 0
        )
        if config.objects == "row":
            row = (table if config.importance else table[..., :-1]).flatten(1)
            features = torch.cat([features, F.pad(row, (0, config.feature_size - row.shape[1]))[:, None]], 1)
            bias = F.pad(bias, (0, 1))
        places = self.refiner(self.embed(features))
        mean = places.mean(1, keepdim=True)  # eqs. 3 and 10
        if self.object_tokens:
            places = torch.cat([places, self.object_tokens(table)], 1)
            bias = torch.cat([bias, (table[..., CLASS] == 0) * -1e4], 1)
        return Memory(*self.decoder.attention.prepare(places), bias[:, None], mean)

    def think(self, words: Tensor, state: Tensor, memory: Memory, max_steps: Tensor, epsilon: Tensor) -> Thought:
        return self.decoder(self.words(words), state, memory, max_steps, epsilon)

    def read(self, memory: Memory, words: Tensor) -> Thought:
        """Teacher forcing over words (pictures, rows, length). Each field gains the length as its third axis."""
        state = self.words.weight.new_zeros(*words.shape[:2], self.decoder.state_size)
        limits = torch.tensor(self.config.max_steps), torch.tensor(self.config.epsilon)
        thoughts = []
        for word in self.words(words).unbind(2):
            thoughts.append(self.decoder(word, state, memory, *limits))
            state = thoughts[-1].state
        return Thought(*(torch.stack(field, 2) for field in zip(*thoughts, strict=True)))


class Remember(nn.Module):
    """The graph that search runs once a picture. It returns the first state, then the memory."""

    def __init__(self, network: CaptionNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, table: Tensor) -> tuple[Tensor, ...]:
        memory = self.network.remember(features, table)
        return torch.zeros_like(memory.mean[..., :1]).repeat(1, 1, self.network.decoder.state_size), *memory


class NextWord(Remember):
    """The graph that search runs once a word. It returns the next state, then the fields of `search.Trace`."""

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        words, state, max_steps, epsilon, *memory = inputs
        thought = self.network.think(words, state, Memory(*memory), max_steps, epsilon)
        logits = self.network.decoder.predict(torch.cat([thought.output[:, :, None], thought.step_outputs], 2))
        return thought.state, logits.log_softmax(-1), thought.maps, thought.confidence, thought.weights, thought.taken
