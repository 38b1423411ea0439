"""The feature refiner, and the attention functions f_att that the decoders look with."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.models.config import ModelConfig


class Places(NamedTuple):
    """What a look chooses among: the grid's cells, then the objects."""

    keys: Tensor  # (pictures, places, width)
    values: Tensor  # (pictures, places, width)
    bias: Tensor  # (pictures, 1 or rows, places), added to the scores; very negative for an empty object slot

    def avoiding(self, maps: Sequence[Tensor], penalty: float) -> Places:
        """With lower scores where `maps` have been: by the whole `penalty` at their peak."""
        if not maps or not penalty:
            return self
        visited = torch.stack(list(maps)).sum(0).detach()
        return self._replace(bias=self.bias - penalty * (visited / visited.amax(-1, keepdim=True)).sqrt())


class Memory(NamedTuple):
    """All that a decoder is given of a picture. The picture's captions share it."""

    places: Places
    glance: Places  # what a word's first look reads; the same as `places` in a model that does not glance
    mean: Tensor  # (pictures, 1, width), eq. 10
    wording: Tensor  # (pictures, 1, width)


class FeatureRefiner(nn.Module):
    """Gated self-attention among the cells."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv = nn.Linear(config.width, 3 * config.width, bias=False)
        self.merge = nn.Linear(config.width, config.width, bias=False)
        self.gated = nn.Linear(2 * config.width, 2 * config.width)
        # As a residual, a refined cell still stands for its own place in the picture.
        self.norm = nn.LayerNorm(config.width) if config.refiner == "residual" else None

    def forward(self, cells: Tensor) -> Tensor:  # (pictures, cells, width)
        query, key, value = self.qkv(cells).chunk(3, -1)  # eq. 4
        q, k, v = (_by_head(x, self.heads) for x in (query, key, value))
        heads = F.scaled_dot_product_attention(q, k, v)  # eq. 5
        mixed = self.merge(heads.transpose(1, 2).flatten(2))  # eq. 6
        refined = F.glu(self.gated(torch.cat([query, mixed], -1)))  # eqs. 7 to 9
        return self.norm(cells + refined) if self.norm else refined


def _by_head(x: Tensor, heads: int) -> Tensor:
    return x.reshape(x.shape[0], x.shape[1], heads, -1).transpose(1, 2)  # (pictures, heads, rows, width / heads)


def _unit(x: Tensor) -> Tensor:
    return x * (x.square().sum(-1, keepdim=True) + 1e-12).rsqrt()


class Attention(nn.Module):
    """Eqs. 12 and 18. The map that it returns holds the very weights that the values were mixed by."""

    MAX_SCALE = 30  # unbounded scores collapse onto single cells, and a small fixed scale leaves maps flat

    def __init__(self, config: ModelConfig, query_size: int) -> None:
        super().__init__()
        self.kind, self.heads = config.attention, config.heads
        size = query_size if self.kind == "additive" else config.width
        self.key = nn.Linear(config.width, size)
        self.query = nn.Linear(query_size, size)
        if self.kind == "additive":
            self.score = nn.Linear(size, 1, bias=False)
        elif self.kind == "multihead":
            self.value = nn.Linear(config.width, config.width)
        else:
            self.sharpness = nn.Parameter(torch.zeros(()))

    def prepare(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """Keys and values, computed once for a picture."""
        keys = self.key(places)
        if self.kind == "cosine":
            keys = _unit(keys) * (self.MAX_SCALE * self.sharpness.sigmoid())
        return keys, self.value(places) if self.kind == "multihead" else places

    def forward(self, query: Tensor, places: Places) -> tuple[Tensor, Tensor]:
        """(pictures, rows, size) -> what was seen (pictures, rows, width) and the map (pictures, rows, places)."""
        query = self.query(query)
        if self.kind == "multihead":
            query, keys, values = (_by_head(x, self.heads) for x in (query, places.keys, places.values))
            maps = (query @ keys.transpose(2, 3) / query.shape[-1] ** 0.5 + places.bias[:, None]).softmax(-1)
            return (maps @ values).transpose(1, 2).flatten(2), maps.mean(1)
        if self.kind == "additive":
            scores = self.score(torch.tanh(query[:, :, None] + places.keys[:, None]))[..., 0]
        else:
            scores = (places.keys @ _unit(query).transpose(1, 2)).transpose(1, 2)
        weights = (scores + places.bias).softmax(-1)
        return weights @ places.values, weights
