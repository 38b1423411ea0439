"""A SigLIP model of a few thousand weights, taught to match the three colours of `colour_set` with their names."""

from functools import cache

import numpy as np
import torch
from fixtures import COLOURS, noise

WORDS = ["<pad>", "</s>", "<unk>", *COLOURS, "a", "field", "is", "here", "this"]


def tiny_matcher(folder):
    """Writes the folder that `Matcher.load` or RSIC_MATCHER takes."""
    network, tokenizer = _taught()
    network.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@cache
def _taught():
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
    from transformers import SiglipConfig, SiglipModel

    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = sizes | {"vocab_size": len(WORDS), "max_position_embeddings": 8, "bos_token_id": None, "eos_token_id": 1}
    random, colours = np.random.default_rng(0), np.array(list(COLOURS.values()))[:, None, None]
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.manual_seed(0)
        network = SiglipModel(SiglipConfig(text_config=text, vision_config=sizes | {"image_size": 16, "patch_size": 8}))
        optimiser = torch.optim.Adam(network.parameters(), 0.01)
        for step in range(80):
            pixels = (0.2 * noise(16, 16, step) + 0.8 * colours) / 127.5 - 1
            tokens = np.ones((12, 8), int)
            for index, row in enumerate(tokens):
                length = random.integers(1, 8)
                row[:length] = random.choice([2, *range(6, len(WORDS))], length)
                row[random.integers(length)] = 3 + index % 3
            said = network(torch.tensor(tokens), torch.tensor(pixels).float().permute(0, 3, 1, 2))
            optimiser.zero_grad()
            cosines = said.text_embeds @ said.image_embeds.T
            torch.nn.functional.cross_entropy(5 * cosines, torch.arange(12) % 3).backward()
            optimiser.step()
    return network, tokenizer
