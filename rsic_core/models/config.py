"""What a captioner is made of. A variant of a model is a field here."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ModelConfig:
    encoder: str = "vit_small_patch14_dinov2.lvd142m"  # a timm name
    pretrained: bool = True  # False gives the encoder seeded random weights
    image_size: int = 224
    grid: int = 16  # cells a side; training reads this and feature_size off the encoder
    feature_size: int = 384
    width: int = 256
    heads: int = 8
    dropout: float = 0.3
    output_norm: bool = True  # LayerNorm before eq. 14, which speeds up learning

    refiner: Literal["none", "gated", "residual"] = "residual"
    decoder: Literal["rethinking", "standard", "gru"] = "rethinking"
    attention: Literal["additive", "multihead", "cosine"] = "cosine"
    shortcuts: bool = False  # the mean feature of eq. 15 and beta 0 of eq. 21, which both bypass attention
    confidence: Literal["printed", "calibrated"] = "calibrated"
    max_steps: int = 4  # M of eq. 20
    epsilon: float = 0.1

    objects: Literal["none", "row", "tokens"] = "tokens"
    max_objects: int = 12
    importance: bool = True
    object_labels: tuple[str, ...] = ()  # the classes that the model was trained with

    beam_size: int = 3
    length_exponent: float = 1.0  # a caption's score is its log probability over its length to this power
    max_words: int = 30
