"""What a run that starts from a checkpoint does besides: take its weights, rehearse, and say what changed."""

from dataclasses import dataclass

import numpy as np

from rsic_core.errors import InputError
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.network import CaptionNetwork
from rsic_core.models.search import NetworkGraphs
from rsic_core.text import UNKNOWN, tokenize
from rsic_lab.datasets import spread
from rsic_lab.training.batches import Batch, Sampler
from rsic_lab.training.objective import Objective
from rsic_lab.training.plan import Plan
from rsic_lab.training.rehearsal import PICTURES, Rehearsal
from rsic_lab.training.validation import Epoch, eager_graphs, search

_CHECKED = 6  # one earlier picture in so many is not rehearsed, and shows what was kept


@dataclass(frozen=True)
class Tuning:
    plan: Plan
    sampler: Sampler
    source: Checkpoint
    teacher: NetworkGraphs
    earlier: Rehearsal | None  # the source's pictures, less those whose old captions would contradict the new ones
    weight: float  # of their loss, which falls with the share that is left

    @classmethod
    def of(cls, plan: Plan, sampler: Sampler) -> Tuning | None:
        if not (source := plan.source):
            return None
        earlier = Rehearsal.load(source) if plan.recipe.rehearsal else None
        share = 0.0
        if stored := earlier:
            new = spread([example for examples in plan.train for example in examples], PICTURES)
            earlier = stored.unlike(Rehearsal.of(new, sampler))
            share = len(earlier) / len(stored)
        return cls(plan, sampler, source, eager_graphs(source.network()), earlier, plan.recipe.rehearsal * share)

    def rehearsal_batch(self, random: np.random.Generator) -> Batch | None:
        if not self.earlier or not len(rehearsed := np.flatnonzero(np.arange(len(self.earlier)) % _CHECKED)):
            return None
        return self.earlier[rehearsed].batch(self.teacher, self.sampler, random)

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
            before, after = (checked.scenes_named(g, vocabulary) for g in (self.teacher, eager_graphs(tuned.network)))
            if before is not None:
                count = np.count_nonzero(checked.scenes)
                return (
                    f"Other scenes named: {before:.0%} before and {after:.0%} after, on {count} unrehearsed pictures."
                )
            return "Other scenes: rehearsed, but not measured, since the earlier pictures have no scene classes."
        return "Other scenes: nothing was rehearsed, so the model may have forgotten what is not in this data."


def start_from(network: CaptionNetwork, source: Checkpoint) -> None:
    """Take a checkpoint's weights. New words start from the unknown word's, with a little noise to tell them apart."""
    weights, grown = source.network().state_dict(), len(network.words.weight) - len(source.vocabulary)
    for name, fresh in network.state_dict().items():
        old = weights.get(name)
        if (
            old is None
            or old.shape[1:] != fresh.shape[1:]
            or (old.numel() != fresh.numel() and len(fresh) - len(old) != grown)
        ):
            raise InputError(f"These settings change the shape of {source.name}, so training cannot start from it.")
        weights[name] = old
        if old.shape != fresh.shape:
            weights[name] = fresh * 0.1 + old[UNKNOWN]
            weights[name][: len(old)] = old
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
