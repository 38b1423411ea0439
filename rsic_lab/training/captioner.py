"""The captioner's training run. Each epoch follows from the seed and the last one, so a run resumes exactly."""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast_object_list, send_to_device
from tqdm import tqdm

from rsic_core.errors import InputError
from rsic_core.imagery import read_picture
from rsic_core.models.checkpoint import HASH_LENGTH, Checkpoint
from rsic_core.models.detector import BUNDLED, Detector
from rsic_core.models.encoder import Encoder
from rsic_core.models.familiarity import Familiarity, gist
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.network import CaptionNetwork
from rsic_core.models.objects import object_table
from rsic_core.models.runtime import default_device, eager
from rsic_core.storage import atomic, file_hash, key_of
from rsic_core.text import Vocabulary
from rsic_lab.datasets import Sample, load_captions, spread
from rsic_lab.evaluation.scores import Cider
from rsic_lab.feature_cache import ObservationCache
from rsic_lab.training.batches import draw_epoch, examples_of, load_batch
from rsic_lab.training.calibration import calibrate
from rsic_lab.training.folder import claim_folder
from rsic_lab.training.objective import Objective
from rsic_lab.training.preparation import fill_cache, fitted_config, start_from, training_samples
from rsic_lab.training.presets import PRESETS, Recipe, apply_settings
from rsic_lab.training.validation import Epoch, save_curves, validate

_CALIBRATED_ON = 200  # val pictures of each set


def train_captioner(
    data: Sequence[str],
    out: Path,
    preset: str | None = None,
    settings: Sequence[str] = (),
    init: str | None = None,
    detector: str | None = BUNDLED,
) -> None:
    """Train, or resume. `out` becomes the checkpoint of the best epoch."""
    Run(data, out, preset, settings, init, detector).train()


class Run:
    def __init__(
        self,
        data: Sequence[str],
        out: Path,
        preset: str | None,
        settings: Sequence[str],
        init: str | None,
        weights: str | None,
    ) -> None:
        device = default_device()
        unused = DistributedDataParallelKwargs(find_unused_parameters=True)
        self.accelerator = accelerator = Accelerator(cpu=not device.startswith("cuda"), kwargs_handlers=[unused])
        self.source = source = Checkpoint.open(init) if init else None
        preset = preset or (source.preset if source else "default")
        config, recipe = PRESETS[preset]
        if source:
            config = source.config
            recipe = replace(recipe, epochs=4, least_pictures=0, learning_rate=recipe.learning_rate / 4)
        config, self.recipe = config, recipe = apply_settings(config, recipe, settings)

        sets = [load_captions(location) for location in data]
        accelerator.print("\n".join(captions.summary() for captions in sets))
        self.contents = {s: file_hash(s.path) for captions in sets for s in captions.samples if s.split != "test"}
        self.train_sets = training_samples(sets, self.contents)
        if replaced := sum(len(captions.split("train")) for captions in sets) - sum(map(len, self.train_sets)):
            accelerator.print(f"Reviewed captions replace those of {replaced} pictures.")
        self.val_sets = {
            captions.name + "'" * [other.name for other in sets[:index]].count(captions.name): (
                spread(val, recipe.val_pictures),
                Cider([sample.captions for sample in val]),
            )
            for index, captions in enumerate(sets)
            if len(val := captions.split("val")) > 1
        }

        if not self.train_sets:
            raise InputError("There are no pictures in the train split.")
        if not self.val_sets:
            accelerator.print("With fewer than two val pictures there is no validation, and the last epoch is kept.")

        needs_boxes = weights is not None and (config.objects != "none" or recipe.grounding_loss)
        detector = Detector(weights, device) if weights and needs_boxes else None
        self.tuned = source.tuned_encoder if source else None
        encoder = FeatureExtractor(config, self.tuned, device)
        self.cache = ObservationCache(encoder, detector)
        sentences = (caption for samples in self.train_sets for sample in samples for caption in sample.captions)
        few = sum(map(len, self.train_sets)) < 1000  # in a small set, a word seen once is worth learning
        vocabulary = (source.vocabulary if source else Vocabulary()).extended(
            sentences, 1 if few else recipe.min_count, recipe.vocabulary_cap
        )
        self.checkpoint = Checkpoint(out.name, out, fitted_config(config, encoder, detector), vocabulary, preset)
        self.facts = {
            "data": [captions.name for captions in sets],
            "content": key_of([(content, s.split, s.captions) for s, content in self.contents.items()]),
            "detector": detector and detector.hash,
            "init": source and source.hash,
            "processes": accelerator.num_processes,
            **asdict(recipe),
        }
        if accelerator.is_main_process:
            claim_folder(out, self.facts | asdict(self.checkpoint.config))
        fill_cache(self.cache, self.contents, accelerator)

    def train(self) -> None:
        accelerator, recipe, checkpoint = self.accelerator, self.recipe, self.checkpoint
        resume, finished = checkpoint.folder / "resume.pt", checkpoint.folder / "familiarity.safetensors"
        found = [
            finished.exists(),
            torch.load(resume, "cpu") if accelerator.is_main_process and resume.exists() else None,
        ]
        done, state = broadcast_object_list(found)  # only the first machine has the folder
        if done:
            accelerator.print(f"{checkpoint.folder} is already trained.")
            return

        objective = self._objective().to(accelerator.device)
        average = copy.deepcopy(objective).requires_grad_(False).eval()
        best, optimizer = copy.deepcopy(average.network), _optimizer(objective, recipe)
        parts: tuple[Any, ...] = objective, average, best, optimizer
        history: list[Epoch] = []
        if state:
            for part, saved in zip(parts, state["parts"], strict=True):
                part.load_state_dict(saved)
            history = [Epoch(**epoch) for epoch in state["history"]]
            accelerator.print(f"Resuming after epoch {len(history)}.")
        parallel = accelerator.prepare(objective)
        self.examples = [
            examples_of(samples, self.contents, checkpoint.vocabulary, recipe) for samples in self.train_sets
        ]
        inputs = partial(self._inputs, encoder=average.encoder)
        measure = partial(validate, average.network, checkpoint.vocabulary, self.val_sets, inputs)
        if self.source and self.val_sets and not history and accelerator.is_main_process:
            print(f"Before tuning: {measure(math.nan).on_val}", flush=True)

        for epoch in range(len(history), recipe.epochs):
            loss = self._epoch(epoch, parallel, average, optimizer)
            if accelerator.is_main_process:
                history.append(measure(loss))
                print(f"Epoch {epoch + 1}/{recipe.epochs}: {history[-1]}", flush=True)
                self._save(history, average, best)
                with atomic(resume) as file:
                    saved = [part.state_dict() for part in parts]
                    torch.save({"parts": saved, "history": [asdict(entry) for entry in history]}, file)
            accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            self._calibrate(best.cpu())  # not from the saved weights, which a stopped run may have shifted already
            checkpoint.save_familiarity(self._familiarity())
            resume.unlink()
        accelerator.end_training()

    def _objective(self) -> Objective:
        checkpoint = self.checkpoint
        torch.manual_seed(self.recipe.seed)
        network = CaptionNetwork(checkpoint.config, len(checkpoint.vocabulary))
        if self.source:
            start_from(network, self.source)
        encoder = Encoder(checkpoint.config, self.tuned) if self.recipe.encoder_learning_rate else None
        return Objective(network, encoder, checkpoint.vocabulary, self.recipe)

    def _epoch(
        self, epoch: int, objective: torch.nn.Module, average: Objective, optimizer: torch.optim.Optimizer
    ) -> float:
        accelerator, recipe = self.accelerator, self.recipe
        draws = draw_epoch(self.examples, recipe, np.random.default_rng([recipe.seed, epoch]))
        count = math.ceil(len(draws) / accelerator.num_processes)
        draws = (draws * accelerator.num_processes)[accelerator.process_index :: accelerator.num_processes][:count]
        random = np.random.default_rng([recipe.seed, epoch, accelerator.process_index + 1])
        torch.manual_seed(int(random.integers(1 << 62)))
        objective.train()
        total, steps = 0.0, count * recipe.epochs
        bar = tqdm(draws, f"epoch {epoch + 1}", leave=False, disable=not accelerator.is_main_process or None)
        for step, draw in enumerate(bar, epoch * count):
            factor = min(1, (step + 1) / min(100, steps / 10)) * (1 + math.cos(math.pi * step / steps)) / 2
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * (factor if recipe.schedule == "cosine" else 1)
            batch = load_batch(draw, self.cache, self.checkpoint.config, recipe, random)
            loss = objective(send_to_device(batch, accelerator.device))
            accelerator.backward(loss)
            if not torch.nn.utils.clip_grad_norm_(objective.parameters(), 1.0).isfinite():
                raise InputError(f"Training diverged in epoch {epoch + 1}: lower learning_rate.")
            optimizer.step()
            optimizer.zero_grad()
            for kept, current in zip(average.parameters(), objective.parameters(), strict=True):
                kept.lerp_(current.detach(), 1 - min(recipe.averaging, step / (step + 10)))
            total += loss.item()
        return total / count

    def _inputs(self, sample: Sample, encoder: Encoder | None = None) -> tuple[np.ndarray, np.ndarray]:
        config, content = self.checkpoint.config, self.contents[sample]
        if encoder:
            pixels = read_picture(sample.path).resized(config.image_size, config.image_size)
            features = eager(encoder)(pixels[None])[0][0]
        else:
            features = self.cache.features(content)
        return features, object_table(*self.cache.objects(content), config)[0]

    def _save(self, history: list[Epoch], average: Objective, best: CaptionNetwork) -> None:
        checkpoint = self.checkpoint
        _, best_epoch = max((epoch.score, number) for number, epoch in enumerate(history, 1))
        if best_epoch == len(history):
            best.load_state_dict(average.network.state_dict())
            inherited = Encoder(checkpoint.config, self.tuned) if self.tuned and not average.encoder else None
            checkpoint.save_weights(best, average.encoder or inherited)
        trained_on = {self.contents[sample][:HASH_LENGTH] for samples in self.train_sets for sample in samples}
        record = self.facts | {"best_epoch": best_epoch, "history": [asdict(epoch) for epoch in history]}
        checkpoint.save_description(trained_on | (self.source.trained_on() if self.source else set()), record)
        save_curves(history, checkpoint.folder / "curves.png")

    def _calibrate(self, network: CaptionNetwork) -> None:
        """On val, whose captions are all drawn alike. A tuned encoder has no cached features, and is left as it is."""
        config, vocabulary = self.checkpoint.config, self.checkpoint.vocabulary
        held_out = [sample for samples, _ in self.val_sets.values() for sample in spread(samples, _CALIBRATED_ON)]
        if config.decoder != "rethinking" or config.confidence != "calibrated":
            return
        if len(held_out) < _CALIBRATED_ON // 4 or self.recipe.encoder_learning_rate:
            return
        recipe = replace(self.recipe, consensus=0, least_pictures=0, cells=0, object_dropout=0)
        random = np.random.default_rng(0)
        draws = draw_epoch([examples_of(held_out, self.contents, vocabulary, recipe)], recipe, random)
        calibrate(network, (load_batch(draw, self.cache, config, recipe, random) for draw in draws))
        self.checkpoint.save_weights(network)

    def _familiarity(self) -> Familiarity:
        checkpoint = self.checkpoint
        encoder = (
            Encoder(checkpoint.config, checkpoint.tuned_encoder).eval() if self.recipe.encoder_learning_rate else None
        )
        seen = [spread(samples, 5000) for samples in self.train_sets]
        groups = seen, [samples for samples, _ in self.val_sets.values()] or seen
        train, val = (
            np.stack([gist(self._inputs(s, encoder)[0]) for samples in group for s in samples]) for group in groups
        )
        fitted = Familiarity.fit(train, val)
        return fitted.joined(known) if self.source and (known := self.source.familiarity()) else fitted


def _optimizer(objective: Objective, recipe: Recipe) -> torch.optim.Optimizer:
    weights = list(objective.network.parameters())
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "peak": recipe.learning_rate},
        {"params": [weight for weight in weights if weight.ndim <= 1], "peak": recipe.learning_rate, "weight_decay": 0},
    ]
    if objective.encoder:
        groups.append({"params": list(objective.encoder.parameters()), "peak": recipe.encoder_learning_rate})
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
