"""The captioner's training run. Each epoch follows from the seed and the last one, so a run resumes exactly."""

import copy
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast_object_list, send_to_device
from tqdm import tqdm

from rsic_core.errors import InputError
from rsic_core.files import write_file
from rsic_core.models.checkpoint import ENCODER, FAMILIARITY, Checkpoint
from rsic_core.models.cores import in_parallel
from rsic_core.models.encoder import load_encoder
from rsic_core.models.familiarity import Familiarity
from rsic_core.models.network import CaptionNetwork
from rsic_core.models.runtime import default_device
from rsic_lab.checkpoints import RESUME, read_resume, save_arrays, save_description, save_pickled, save_weights
from rsic_lab.datasets import spread
from rsic_lab.datasets.captions import name_some
from rsic_lab.output_folder import claimed
from rsic_lab.training.batches import Sampler
from rsic_lab.training.calibration import calibrate, every_caption
from rsic_lab.training.counting import taught_words
from rsic_lab.training.examples import Example
from rsic_lab.training.familiarity import Described, as_arrays, fit_familiarity, scene_size
from rsic_lab.training.objective import Objective
from rsic_lab.training.plan import Plan, RunOptions, plan_run
from rsic_lab.training.presets import Recipe
from rsic_lab.training.processor import on_gpu
from rsic_lab.training.rehearsal import PICTURES, Rehearsal
from rsic_lab.training.tuning import Tuning, hasten_new_words, start_from
from rsic_lab.training.validation import Epoch, inputs_of, save_curves, search, validate
from rsic_lab.training.views import View

_ENOUGH_TO_CALIBRATE = 50  # val pictures
_STAND_INS = 200  # training pictures that set the cautions' bars where there is no val split
_SUMMED_UP = 1500  # training pictures of each set, for the cautions
_ENOUGH_TO_CHOOSE = 30  # val pictures; with fewer, the best epoch would be a matter of luck


def train_captioner(options: RunOptions) -> None:
    """Train, or resume. `options.out` becomes the checkpoint of the best epoch."""
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(cpu=not on_gpu(), kwargs_handlers=[unused])
    plan = plan_run(options, default_device())
    plan = replace(plan, facts=plan.facts | {"processes": accelerator.num_processes})
    accelerator.print("\n".join(plan.remarks))
    run = plan.facts | asdict(plan.checkpoint.config)
    with claimed(options.out, run=run) if accelerator.is_main_process else nullcontext():
        done = (options.out / FAMILIARITY).exists() and not (options.out / RESUME).exists()
        if broadcast_object_list([done])[0]:  # only the first machine has the folder
            if accelerator.is_main_process:
                Checkpoint.open(options.out)  # names a part that is gone
            accelerator.print(f"{options.out} is already trained.")
        else:
            network = _first_network(plan)
            fill_cache(plan, accelerator)
            sampler = Sampler(plan.cache, plan.checkpoint.config, plan.checkpoint.vocabulary, plan.recipe)
            Trainer(plan, sampler, Tuning.of(plan, sampler), accelerator).train(network)
    accelerator.end_training()


def _first_network(plan: Plan) -> CaptionNetwork:
    torch.manual_seed(plan.recipe.seed)
    network = CaptionNetwork(plan.checkpoint.config, len(plan.checkpoint.vocabulary))
    if plan.source:
        start_from(network, plan.source)
    return network


def fill_cache(plan: Plan, accelerator: Accelerator) -> None:
    """Each machine fills its own cache, and its processes share the work."""

    def failure(view: View) -> str | None:
        try:
            plan.cache.fill(view.key, view.read)
        except InputError as error:
            if isinstance(error.__cause__, OSError) and error.__cause__.errno:  # the disk's fault, not the picture's
                raise
            return view.name
        return None

    sets = [*plan.train, *(val.examples for val in plan.val.values())]
    views = [view for examples in sets for example in examples for view in example.views]
    start = accelerator.local_process_index * len(views) // accelerator.num_processes
    outcomes = in_parallel(failure, views[start:] + views[:start])
    bar = tqdm(outcomes, "features", len(views), disable=not accelerator.is_main_process or None)
    if failures := list(dict.fromkeys(filter(None, bar))):
        raise InputError(f"{len(failures)} pictures cannot be read, so repair or remove them: {name_some(failures)}.")


class _Stored(TypedDict):
    parts: list[dict]
    history: list[dict]


@dataclass(frozen=True)
class _State:
    """What a run has after an epoch."""

    objective: Objective
    average: Objective  # of the weights, which is what is validated and saved
    best: Objective
    optimizer: torch.optim.Optimizer
    history: list[Epoch]

    @property
    def parts(self) -> tuple[Any, ...]:
        return self.objective, self.average, self.best, self.optimizer

    def save(self, path: Path) -> None:
        stored = _Stored(parts=[part.state_dict() for part in self.parts], history=list(map(asdict, self.history)))
        save_pickled(path, stored)

    def restore(self, stored: _Stored) -> None:
        for part, saved in zip(self.parts, stored["parts"], strict=True):
            part.load_state_dict(saved)
        self.history.extend(Epoch(**epoch) for epoch in stored["history"])


@dataclass(frozen=True)
class Trainer:
    plan: Plan
    sampler: Sampler
    tuning: Tuning | None
    accelerator: Accelerator

    def train(self, network: CaptionNetwork) -> None:
        plan, accelerator, state = self.plan, self.accelerator, self._first_state(network)
        resume, leads = plan.checkpoint.folder / RESUME, accelerator.is_main_process
        measure = partial(validate, plan, state.average)
        if before := (measure(math.nan) if plan.source and plan.val and leads else None):
            print(f"Before tuning: {before.on_val}", flush=True)
        if stored := broadcast_object_list([read_resume(resume) if leads else None])[0]:
            state.restore(stored)
            accelerator.print(f"Resuming after epoch {len(state.history)}.")
        parallel = accelerator.prepare(state.objective)
        for epoch in range(len(state.history), plan.recipe.epochs):
            loss = self._epoch(epoch, parallel, state)
            if leads:
                state.history.append(measure(loss))
                print(f"Epoch {epoch + 1}/{plan.recipe.epochs}: {state.history[-1]}", flush=True)
                if self._best_epoch(state.history) == epoch + 1:
                    state.best.load_state_dict(state.average.state_dict())
                self._save(state)
                state.save(resume)
            accelerator.wait_for_everyone()
        if leads:
            self._finish(state)
            if self.tuning:
                kept = state.history[self._best_epoch(state.history) - 1]
                print("\n".join(self.tuning.report(state.best, before, kept)))
            resume.unlink()

    def _first_state(self, network: CaptionNetwork) -> _State:
        checkpoint, recipe = self.plan.checkpoint, self.plan.recipe
        encoder = load_encoder(checkpoint.config, self.plan.tuned_encoder) if recipe.encoder_learning_rate else None
        objective = Objective(network, encoder, recipe).to(self.accelerator.device)
        average = copy.deepcopy(objective).requires_grad_(False).eval()
        optimizer = _optimizer(objective, recipe)
        if self.plan.source:
            hasten_new_words(optimizer, network, len(self.plan.source.vocabulary), recipe.learning_rate)
        return _State(objective, average, copy.deepcopy(average), optimizer, [])

    def _epoch(self, epoch: int, parallel: torch.nn.Module, state: _State) -> float:
        accelerator, recipe = self.accelerator, self.plan.recipe
        draws = self.sampler.epoch(self.plan.train, np.random.default_rng([recipe.seed, epoch]))
        count = math.ceil(len(draws) / accelerator.num_processes)
        draws = (draws * accelerator.num_processes)[accelerator.process_index :: accelerator.num_processes][:count]
        random = np.random.default_rng([recipe.seed, epoch, accelerator.process_index + 1])
        torch.manual_seed(int(random.integers(1 << 62)))
        parallel.train()
        total, steps = 0.0, count * recipe.epochs
        bar = tqdm(draws, f"epoch {epoch + 1}", leave=False, disable=not accelerator.is_main_process or None)
        for step, draw in enumerate(bar, epoch * count):
            factor = min(1, (step + 1) / min(100, steps / 10)) * (1 + math.cos(math.pi * step / steps)) / 2
            for group in state.optimizer.param_groups:
                group["lr"] = group["peak"] * (factor if recipe.schedule == "cosine" else 1)
            loss = parallel(send_to_device(self.sampler.load(draw, random), accelerator.device))
            accelerator.backward(loss)
            if self.tuning and self.tuning.teacher:
                lesson = send_to_device(self.tuning.teacher.lesson(random), accelerator.device)
                accelerator.backward(self.tuning.weight * parallel(*lesson))
            if not torch.nn.utils.clip_grad_norm_(parallel.parameters(), 1.0).isfinite():
                raise InputError(f"Training diverged in epoch {epoch + 1}: lower learning_rate.")
            state.optimizer.step()
            state.optimizer.zero_grad()
            for kept, current in zip(state.average.parameters(), parallel.parameters(), strict=True):
                kept.lerp_(current.detach(), 1 - min(recipe.averaging, step / (step + 10)))
            total += loss.item()
        return total / count

    def _best_epoch(self, history: list[Epoch]) -> int:
        if sum(len(val.samples) for val in self.plan.val.values()) < _ENOUGH_TO_CHOOSE:
            return len(history)
        return max((epoch.score, number) for number, epoch in enumerate(history, 1))[1]

    def _save(self, state: _State) -> None:
        plan, history = self.plan, state.history
        if plan.tuned_encoder and not state.best.encoder:
            write_file(plan.checkpoint.folder / ENCODER, plan.tuned_encoder.read_bytes())
        save_weights(plan.checkpoint, state.best.network, state.best.encoder)
        record = plan.facts | {"best_epoch": self._best_epoch(history), "history": list(map(asdict, history))}
        save_description(plan.checkpoint, plan.trained_on, record)
        save_curves(history, plan.checkpoint.folder / "curves.png")

    def _finish(self, state: _State) -> None:
        """From the run's own state, and not from the saved weights, which a stopped run may have calibrated already."""
        plan, best = self.plan, state.best.cpu()
        held_out = [example for val in plan.val.values() for example in val.examples]
        if plan.checkpoint.config.calibrated and len(held_out) >= _ENOUGH_TO_CALIBRATE:
            calibrate(best, every_caption(held_out, self.sampler))
        if plan.recipe.rehearsal and not best.encoder:
            self._rehearsal().save(plan.checkpoint)
        save_arrays(plan.checkpoint, FAMILIARITY, as_arrays(self._familiarity(best)))
        self._save(state)

    def _rehearsal(self) -> Rehearsal:
        sets = self.plan.train
        weights = np.sqrt([len(examples) / (1 + 9 * examples[0].generated) for examples in sets])
        shares = np.ceil(PICTURES * weights / weights.sum()).astype(int)
        own = Rehearsal.of(
            [e for examples, n in zip(sets, shares, strict=True) for e in spread(examples, n)], self.sampler
        )
        return self.tuning.earlier.joined(own) if self.tuning and self.tuning.earlier else own

    def _familiarity(self, best: Objective) -> Familiarity:
        plan, config, vocabulary = self.plan, self.plan.checkpoint.config, self.plan.checkpoint.vocabulary
        earlier = plan.source.familiarity() if plan.source else None
        size = earlier.prototypes.shape[1] if earlier else scene_size(config)

        def described(example: Example, words: Sequence[int]) -> Described:
            features = inputs_of(plan, best, example.views[0])[0][:, :size]
            return Described(features.mean(0, np.float32, keepdims=True), words)

        seen = [e for own in plan.train for e in spread(own, _SUMMED_UP // 5 if own[0].generated else _SUMMED_UP)]
        held_out = [example for val in plan.val.values() for example in val.examples] or spread(seen, _STAND_INS)
        train = [described(e, vocabulary.encode(taught_words(e.captions, bool(plan.facts["counting"])))) for e in seen]
        val = [described(e, said.words) for e, said in zip(held_out, search(plan, best, held_out, None), strict=True)]
        return fit_familiarity(train, val, len(vocabulary), earlier)


def _optimizer(objective: Objective, recipe: Recipe) -> torch.optim.Optimizer:
    weights = list(objective.network.parameters())
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "peak": recipe.learning_rate},
        {"params": [weight for weight in weights if weight.ndim <= 1], "peak": recipe.learning_rate, "weight_decay": 0},
    ]
    if objective.encoder:
        groups.append({"params": list(objective.encoder.parameters()), "peak": recipe.encoder_learning_rate})
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
