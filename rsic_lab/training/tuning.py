"""What a run that starts from a checkpoint does besides: take its weights, rehearse, and say what changed."""

from dataclasses import dataclass

import numpy as np
import torch

from rsic_core.errors import InputError
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.network import CaptionNetwork
from rsic_core.text import tokenize
from rsic_lab.datasets import spread
from rsic_lab.training.batches import Sampler, sentence_of
from rsic_lab.training.objective import Objective
from rsic_lab.training.plan import Plan
from rsic_lab.training.rehearsal import PICTURES, Rehearsal
from rsic_lab.training.teacher import Teacher
from rsic_lab.training.validation import Epoch, eager_graphs, search

_CHECKED = 6  # one earlier picture in so many is not rehearsed, and shows what was kept
_NEW_WORDS_RATE = 0.01


@dataclass(frozen=True)
class Tuning:
    plan: Plan
    sampler: Sampler
    source: Checkpoint
    earlier: Rehearsal | None  # the source's pictures, less those whose old captions would contradict the new ones
    teacher: Teacher | None
    weight: float  # of its lessons, which falls with the share of the pictures that is left

    @classmethod
    def of(cls, plan: Plan, sampler: Sampler) -> Tuning | None:
        if not (source := plan.source):
            return None
        if not plan.recipe.rehearsal or not (stored := Rehearsal.load(source)):
            return cls(plan, sampler, source, None, None, 0)
        examples = [example for own in plan.train for example in own]
        new = Rehearsal.of(spread(examples, PICTURES), sampler)
        earlier, teacher = stored.unlike(new, source.config), None
        if rehearsed := earlier[np.flatnonzero(np.arange(len(earlier)) % _CHECKED)]:
            sentences = [sentence_of(caption) for example in examples for caption in example.captions]
            odds = rehearsed.odds_beside(new, source.config)
            # With this run's settings, so that both take the same number of looks.
            start_from(network := CaptionNetwork(sampler.config, len(source.vocabulary)), source)
            teacher = Teacher(network, sampler, rehearsed, odds, sentences)
        return cls(plan, sampler, source, earlier, teacher, plan.recipe.rehearsal * len(earlier) / len(stored))

    def report(self, tuned: Objective, before: Epoch | None, after: Epoch) -> list[str]:
        lines = [self._learnt(tuned), self._kept(tuned)]
        if before and after.score <= before.score:
            lines.append(
                f"The starting model was never beaten on val: CIDEr {before.score:.3f} before, {after.score:.3f} after."
            )
        return lines

    def _learnt(self, tuned: Objective) -> str:
        plan = self.plan
        new = set(plan.checkpoint.vocabulary.words) - set(self.source.vocabulary.words)
        held_out = [example for val in plan.val.values() for example in val.examples]
        for kind, examples in (("val", held_out), ("training", [e for own in plan.train for e in own])):
            wanted = {e: words for e in examples if (words := new.intersection(tokenize(" ".join(e.captions))))}
            if chosen := spread(list(wanted), PICTURES):
                found = search(plan, tuned, chosen, None)
                said = [{plan.checkpoint.vocabulary.words[word] for word in one.words} for one in found]
                count = sum(bool(wanted[example] & words) for example, words in zip(chosen, said, strict=True))
                return f"New words: {count} of the {len(chosen)} {kind} pictures whose captions have one now get one."
        return "New words: these captions bring none."

    def _kept(self, tuned: Objective) -> str:
        if self.earlier:
            checked, vocabulary = self.earlier[np.arange(0, len(self.earlier), _CHECKED)], self.sampler.vocabulary
            networks = self.source.network(), tuned.network
            before, after = (checked.scenes_named(eager_graphs(network), vocabulary) for network in networks)
            if before is not None:
                count = np.count_nonzero(checked.scenes)
                return (
                    f"Other scenes named: {before:.0%} before and {after:.0%} after, on {count} unrehearsed pictures."
                )
            return "Other scenes: rehearsed, but not measured, since the earlier pictures have no scene classes."
        return "Other scenes: nothing was rehearsed, so the model may have forgotten what is not in this data."


def start_from(network: CaptionNetwork, source: Checkpoint) -> None:
    """Take a checkpoint's weights. A new word is read as a fresh one, and predicted as the average old one."""
    weights, grown = source.network().state_dict(), len(network.words.weight) - len(source.vocabulary)
    for name, fresh in network.state_dict().items():
        old = weights.get(name)
        if (
            old is None
            or old.shape[1:] != fresh.shape[1:]
            or (old.numel() != fresh.numel() and len(fresh) - len(old) != grown)
        ):
            raise InputError(f"These settings change the shape of {source.name}, so training cannot start from it.")
        if old.shape != fresh.shape:
            added = fresh[len(old) :]
            weights[name] = torch.cat([old, added if name == "words.weight" else old.mean(0).expand_as(added)])
    network.load_state_dict({name: weights[name] for name in network.state_dict()})


def hasten_new_words(optimizer: torch.optim.Optimizer, network: CaptionNetwork, known: int, rate: float) -> None:
    """Give the rows after the `known` words a rate of their own, since one that spares the rest cannot lift them."""
    haste = max(1, _NEW_WORDS_RATE / rate) if rate else 1
    tables = network.words.weight, *network.decoder.predict[-1].parameters()
    rows = [table.data[known:] for table in tables]
    before = [row.clone() for row in rows]

    def remember(*_: object) -> None:
        for kept, row in zip(before, rows, strict=True):
            kept.copy_(row)

    def lengthen(*_: object) -> None:
        for kept, row in zip(before, rows, strict=True):
            row.copy_(kept.lerp(row, haste))

    optimizer.register_step_pre_hook(remember)
    optimizer.register_step_post_hook(lengthen)
