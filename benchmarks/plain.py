"""The baseline: the rethinking paper's model as people write it, in eager float32 PyTorch, and a matplotlib sheet.

It takes the weights of a `rethinking-paper` checkpoint, and stops looking as soon as every row has halted.
"""

import io
from typing import Any

import numpy as np
import timm
import torch
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import transforms

from rsic_core.models.network import CaptionNetwork
from rsic_core.text import END, PAD, START


class PlainDecoder(nn.Module):
    def __init__(self, network: CaptionNetwork) -> None:
        super().__init__()
        self.config, self.refiner, self.words = network.config, network.refiner, network.words
        self.parts: Any = network.decoder
        self.language, self.rethink = (self._cell(name) for name in ("language", "rethink"))

    def _cell(self, name: str) -> nn.LSTMCell:
        gates, width = getattr(self.parts, name).gates, self.config.width
        delattr(self.parts, name)
        cell = nn.LSTMCell(gates.in_features - width, width)
        cell.weight_ih.data, cell.weight_hh.data = (w.clone() for w in gates.weight.data.tensor_split([-width], 1))
        cell.bias_ih.data, cell.bias_hh.data = gates.bias.data, torch.zeros_like(gates.bias)
        return cell

    def step(self, word: Tensor, state: list[Tensor], cells: Tensor) -> tuple[Tensor, list[Tensor], Tensor, Tensor]:
        """One word for each row: its logits, the next state, its map and its ponder cost."""
        parts, attention = self.parts, self.parts.attention
        h1, m1, h, m = state
        h1, m1 = self.language(torch.cat([self.words(word), cells.mean(1), h], 1), (h1, m1))
        p = parts.confidence(h1)[:, None]
        remaining, total, mixed_h, mixed_m, cost = 1 - p, p, p * h1, p * m1, 1 - p
        heatmap = torch.zeros(cells.shape[:2])
        for n in range(1, self.config.max_steps + 1):
            if not (going := remaining >= self.config.epsilon).any():
                break
            query = parts.query(torch.cat([h1, h], 1))
            alpha = attention.score(torch.tanh(attention.key(cells) + attention.query(query)[:, None])).softmax(1)
            h, m = self.rethink(torch.cat([(alpha * cells).sum(1), query], 1), (h, m))
            p = parts.confidence(h)[:, None]
            beta = going * p * remaining
            total, mixed_h, mixed_m = total + beta, mixed_h + beta * h, mixed_m + beta * m
            heatmap, cost = heatmap + beta * alpha[..., 0], cost + going * (1 + (n + 1) * (1 - p))
            remaining = remaining * (1 - p)
        h, m = mixed_h / total, mixed_m / total
        return parts.predict(h), [h1, m1, h, m], heatmap / total, cost

    def loss(self, features: Tensor, words: Tensor) -> Tensor:
        """Rows are sorted by falling length, so that ended ones drop out."""
        cells, state = self.refiner(features), [torch.zeros(len(words), self.config.width)] * 4
        loss = torch.zeros(())
        for place in range(words.shape[1] - 1):
            rows = int((words[:, place + 1] != PAD).sum())
            logits, state, _, cost = self.step(words[:rows, place], [part[:rows] for part in state], cells[:rows])
            loss = loss + F.cross_entropy(logits, words[:rows, place + 1], reduction="sum") + 0.2e-4 * cost.sum()
        return loss / (words[:, 1:] != PAD).sum()

    @torch.no_grad()
    def search(self, features: Tensor, beam: int = 3) -> tuple[list[int], list[Tensor]]:
        cells, state = self.refiner(features), [torch.zeros(1, self.config.width)] * 4
        beams: list[tuple[list[int], list[Tensor]]] = [([START], [])]
        ended: list[tuple[float, tuple[list[int], list[Tensor]]]] = []
        scores = torch.zeros(1)
        for length in range(1, self.config.max_words + 1):
            last = torch.tensor([words[-1] for words, _ in beams])
            logits, state, maps, _ = self.step(last, state, cells.expand(len(beams), -1, -1))
            totals = scores[:, None] + logits.log_softmax(1)
            if length == 1:
                totals[:, END] = -torch.inf
            scores, best = totals.flatten().topk(beam - len(ended))
            parents, chosen = best // logits.shape[1], best % logits.shape[1]
            beams = [([*beams[b][0], int(w)], [*beams[b][1], maps[b]]) for b, w in zip(parents, chosen, strict=True)]
            going = chosen != END
            ended += [(float(scores[b]) / length, beams[b]) for b in range(len(beams)) if not going[b]]
            beams, scores = [beams[b] for b in range(len(beams)) if going[b]], scores[going]
            state = [part[parents[going]] for part in state]
            if not beams:
                break
        words, heatmaps = max(ended, key=lambda pair: pair[0])[1] if ended else beams[0]
        return (words[1:-1], heatmaps[:-1]) if ended else (words[1:], heatmaps)


class PlainEncoder:
    def __init__(self, name: str, pretrained: bool = True) -> None:
        network = timm.create_model(name, pretrained).eval()
        self._features, settings = network.features, network.pretrained_cfg
        self._prepare = transforms.Compose([
            transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC),
            transforms.ToTensor(),
            transforms.Normalize(settings["mean"], settings["std"]),
        ])  # fmt: skip

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> Tensor:
        return self._features(self._prepare(image)[None]).flatten(2).transpose(1, 2)


def sheet(image: Image.Image, words: list[str], heatmaps: list[Tensor]) -> None:
    figure = Figure()
    for index, (word, heatmap) in enumerate(zip(words, heatmaps, strict=True), 1):
        axes = figure.add_subplot(-(-len(words) // 5), 5, index, title=word)
        axes.imshow(image)
        axes.imshow(np.asarray(Image.fromarray(heatmap.reshape(7, 7).numpy()).resize(image.size)), alpha=0.6)
        axes.set_axis_off()
    figure.savefig(io.BytesIO(), format="png")
