"""Everything before the first step: the model's shape, its vocabulary, and the cached features."""

from collections.abc import Sequence
from dataclasses import replace

from accelerate import Accelerator
from PIL import Image
from tqdm import tqdm

from rsic_core.errors import InputError
from rsic_core.imagery import read_picture
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.config import ModelConfig
from rsic_core.models.cores import in_parallel
from rsic_core.models.detector import Detector
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.network import CaptionNetwork
from rsic_core.models.objects import COLUMNS, class_name
from rsic_core.text import UNKNOWN
from rsic_lab.datasets import CaptionSet, Sample
from rsic_lab.datasets.captions import name_some
from rsic_lab.feature_cache import ObservationCache


def training_samples(sets: Sequence[CaptionSet], contents: dict[Sample, str]) -> list[list[Sample]]:
    """Each set's train split. A picture that has been reviewed keeps only the captions from its review."""
    reviewed = {contents[sample] for captions in sets if captions.reviewed for sample in captions.split("train")}
    splits = (
        [sample for sample in captions.split("train") if captions.reviewed or contents[sample] not in reviewed]
        for captions in sets
    )
    return [samples for samples in splits if samples]


def fitted_config(config: ModelConfig, encoder: FeatureExtractor, detector: Detector | None) -> ModelConfig:
    """Fill in the fields that follow from the encoder and the detector."""
    cells, size = encoder(read_picture(Image.new("RGB", (8, 8)))).shape
    labels = config.object_labels or tuple(dict.fromkeys(map(class_name, detector.labels if detector else [])))
    most = min(config.max_objects, size // COLUMNS) if config.objects == "row" else config.max_objects
    return replace(config, grid=round(cells**0.5), feature_size=size, object_labels=labels, max_objects=most)


def fill_cache(cache: ObservationCache, contents: dict[Sample, str], accelerator: Accelerator) -> None:
    """Each machine fills its own cache, and its processes share the work."""

    def failure(sample: Sample) -> str | None:
        try:
            cache.fill(sample.path, contents[sample])
        except InputError:
            return sample.name
        return None

    samples = list(contents)
    start = accelerator.local_process_index * len(samples) // accelerator.num_processes
    outcomes = in_parallel(failure, samples[start:] + samples[:start])
    bar = tqdm(outcomes, "features", len(samples), disable=not accelerator.is_main_process or None)
    if failures := list(filter(None, bar)):
        raise InputError(f"{len(failures)} pictures cannot be read, so repair or remove them: {name_some(failures)}.")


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
