"""Self-critical training: the model writes several captions, and learns from how their CIDEr differs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rsic_core.evaluation.scores import Cider, References
from rsic_core.models.attention import Memory
from rsic_core.models.network import CaptionNetwork
from rsic_core.text import END, START, Vocabulary

_TRIES = 4  # captions a picture
_LONGEST = 22


def _ended(sentences: Sequence[str]) -> list[str]:
    """The end counts as a word. Otherwise a sentence cut off at "with a" would score more."""
    return [f"{sentence} _end" for sentence in sentences]


class Critic:
    def __init__(self, corpus: References, vocabulary: Vocabulary) -> None:
        self._cider, self._words = Cider(list(map(_ended, corpus))), vocabulary.words

    def loss(self, network: CaptionNetwork, memory: Memory, references: References) -> Tensor:
        state, limits = network.start(memory, _TRIES)
        word = torch.full(state.shape[:2], START, device=state.device)
        written: list[Tensor] = []
        going, total, count = word != END, state.new_zeros(word.shape), 0
        while going.any() and len(written) < _LONGEST:
            thought = network.think(word, state, memory, *limits)
            odds = torch.distributions.Categorical(logits=network.decoder.predict(thought.output).float())
            state, word = thought.state, odds.sample().where(going, END)
            total, count = total + going * odds.log_prob(word), count + int(going.sum())
            going = word != END
            written.append(word)
        rows = torch.stack(written, -1).flatten(0, 1).tolist()
        captions = [" ".join(self._words[word] for word in row if word != END) for row in rows]
        scores = self._cider(_ended(captions), [_ended(texts) for texts in references for _ in range(_TRIES)])
        reward = total.new_tensor(scores).view_as(total)
        return -((reward - reward.mean(1, keepdim=True)) * total).sum() / count
