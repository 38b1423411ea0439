"""What a captioner is made of. A variant of a model is a field here.

A field that a checkpoint does not state has the value given here, so a new field's default changes nothing.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Interval

Amount = Annotated[int, Ge(0)]
Count = Annotated[int, Ge(1)]
Share = Annotated[float, Interval(ge=0, lt=1)]
Weight = Annotated[float, Interval(ge=0, lt=float("inf"))]
BeamSize = Annotated[int, Interval(ge=1, le=256)]


@dataclass(frozen=True)
class ModelConfig:
    encoder: str = "vit_small_patch14_dinov2.lvd142m"  # a timm name
    pretrained: bool = True  # False gives the encoder seeded random weights
    image_size: Count = 224
    encoder_depth: Amount = 0  # the blocks of a vision transformer that are run; 0 is all
    early_depth: Amount = 0  # if set, a cell's features after this many blocks follow its last ones
    grid: Count = 16  # cells a side; training reads this and the next off the encoder
    feature_size: Count = 384
    width: Count = 256
    heads: Count = 8
    dropout: Share = 0.3
    output_norm: bool = True  # LayerNorm before eq. 14, which speeds up learning

    refiner: Literal["none", "gated", "residual"] = "residual"
    decoder: Literal["wordwise", "rethinking", "standard", "gru"] = "rethinking"
    attention: Literal["additive", "multihead", "cosine"] = "cosine"
    shortcuts: bool = False  # the mean feature of eq. 15 and beta 0 of eq. 21, which both bypass attention
    confidence: Literal["printed", "calibrated"] = "calibrated"
    max_steps: Count = 4  # M of eq. 20
    epsilon: Share = 0.1
    glance: bool = False  # wordwise: the first look reads the early features alone, and no boxes
    no_return: Weight = 0.0  # wordwise: taken off the score of the place that earlier full looks weighted most
    wordings: tuple[str, ...] = ()  # wordwise: the caption sets whose way of writing can be asked for

    objects: Literal["none", "row", "tokens"] = "tokens"
    max_objects: Amount = 12
    importance: bool = True
    count_above: Share = 0.0  # if set, a box's token says how many boxes of its class have at least this confidence
    object_labels: tuple[str, ...] = ()  # the classes that the model was trained with

    beam_size: BeamSize = 3
    length_exponent: Weight = 1.0  # a caption's score is its log probability over its length to this power
    max_words: Count = 30

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError(f"The width, {self.width}, must be a multiple of the heads, {self.heads}")

    def wording_number(self, wording: str | None) -> int:
        return (None, *self.wordings).index(wording)

    @property
    def transformer(self) -> bool:
        return "vit" in self.encoder.partition(".")[0].split("_")

    @property
    def rethinks(self) -> bool:
        """Whether confidence chooses the number of looks."""
        return self.decoder in ("wordwise", "rethinking")

    @property
    def calibrated(self) -> bool:
        return self.rethinks and self.confidence == "calibrated"

    @property
    def glances(self) -> bool:
        return self.decoder == "wordwise" and self.glance and self.early_depth > 0
