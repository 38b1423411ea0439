"""Named models with the way each is trained, and changes to them from the command line."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Literal

from annotated_types import Interval

from rsic_core.errors import InputError
from rsic_core.models.config import Amount, Count, ModelConfig, Share, Weight


@dataclass(frozen=True)
class Recipe:
    epochs: Count = 12
    seed: Amount = 0
    batch_size: Count = 32  # pictures, for each process
    captions: Count = 2  # drawn for each picture in an epoch
    consensus: Weight = 2.0  # a caption is drawn by its CIDEr against its picture's captions, to this power
    balance: Weight = 0.5  # a smaller set is repeated by its size ratio to this power
    least_pictures: Amount = 1000  # in an epoch; fewer are repeated, or a model would get too few steps to learn
    views: Amount = 3000  # turned, zoomed and tinted copies, for each set; at most four of a picture
    counting_crops: Count = 400  # for each counted class of each box set
    learning_rate: Weight = 2e-3
    schedule: Literal["cosine", "constant"] = "cosine"
    weight_decay: Weight = 0.05
    averaging: Share = 0.99  # decay of the running average of the weights, which is what is saved
    encoder_learning_rate: Weight = 0.0  # above 0, the encoder is tuned
    cells: Amount = 64  # each batch sees a sample of the grid; 0 is all of it
    step_loss: Weight = 0.5  # each step's own guess at the word
    ponder_loss: Weight = 0.0  # mu times lambda, eqs. 24 and 25
    grounding_loss: Weight = 1.2  # a noun should look inside its class's boxes, and a number at the boxes themselves
    entropy_loss: Weight = 0.3  # on a look's entropy above the cap
    entropy_cap: Annotated[float, Interval(ge=0, le=1)] = 0.55
    object_dropout: Share = 0.15  # of the pictures come without boxes
    wording_dropout: Share = 0.35  # of the pictures come without their set's wording
    rehearsal: Weight = 4.0  # of earlier pictures in a fine-tune; with 0, a model stores none either
    min_count: Amount = 3
    vocabulary_cap: Amount = 15_000
    val_pictures: Count = 250  # of each set, each epoch


@dataclass(frozen=True)
class AdapterRecipe:
    epochs: Count = 3
    seed: Amount = 0
    batch_size: Count = 32
    cells: Amount = 96  # a batch sees a sample of the grid; 0 is all of it
    learning_rate: Weight = 1.5e-3
    rank: Count = 16
    anchor_loss: Weight = 3.0  # on a cell's distance from the frozen encoder's


def for_tuning(recipe: Recipe) -> Recipe:
    """A higher rate or more steps spread new words to the scenes that resemble theirs, and fewer leave them unsaid."""
    if not recipe.rehearsal:
        return replace(recipe, epochs=4, learning_rate=recipe.learning_rate / 4)
    return replace(recipe, epochs=4, batch_size=16, least_pictures=500, learning_rate=4e-4, cells=25)


_AS_PUBLISHED = Recipe(
    batch_size=16,  # 32 captions
    consensus=0,
    balance=0,
    least_pictures=0,
    views=0,
    schedule="constant",
    weight_decay=0,
    averaging=0,
    cells=0,
    step_loss=0,
    grounding_loss=0,
    entropy_loss=0,
    object_dropout=0,
    rehearsal=0,
    min_count=1,
)

PRESETS = {
    "default": (
        ModelConfig(
            image_size=196,
            encoder_depth=9,
            early_depth=3,
            width=192,
            decoder="wordwise",
            glance=True,
            no_return=8,
            max_objects=16,
            count_above=0.5,
            length_exponent=0.4,
        ),
        Recipe(),
    ),
    "rethinking-paper": (
        ModelConfig(
            encoder="vgg16.tv_in1k",
            width=512,
            dropout=0,
            output_norm=False,
            refiner="gated",
            attention="additive",
            shortcuts=True,
            confidence="printed",
            epsilon=1e-4,
            objects="none",
            max_objects=0,
        ),
        replace(_AS_PUBLISHED, epochs=35, learning_rate=4e-4, ponder_loss=0.2 * 1e-4),
    ),
    "objects-paper": (
        ModelConfig(
            encoder="legacy_xception.tf_in1k",
            image_size=299,
            dropout=0,
            output_norm=False,
            refiner="none",
            decoder="gru",
            attention="additive",
            max_steps=1,
            objects="row",
            max_objects=292,
        ),
        replace(_AS_PUBLISHED, epochs=20, learning_rate=1e-3),
    ),
}

# Names that stand for settings: the papers' ablations, and the rethinking paper's encoder tuning.
SWITCHES = {
    "A1": ["refiner=none", "decoder=standard", "max_steps=1", "ponder_loss=0"],
    "A2": ["decoder=standard", "max_steps=1", "ponder_loss=0"],
    "A3": ["attention=multihead"],
    "A4": ["attention=additive"],
    "one-look": ["max_steps=1", "glance=false"],
    "no-objects": ["objects=none", "max_objects=0"],
    "no-importance": ["importance=false"],
    "tune-encoder": ["encoder_learning_rate=1e-5"],
}
_DEPTHS = ("encoder_depth", "early_depth")
_DERIVED = ("grid", "feature_size", "object_labels", "wordings")


def apply_settings[R: (Recipe, AdapterRecipe)](
    config: ModelConfig, recipe: R, settings: Sequence[str]
) -> tuple[ModelConfig, R]:
    """Each setting is a switch or `name=value` for a field of either dataclass."""
    from rsic_core.validation import validated  # pydantic would double the time of `rsic --help`

    model_values, recipe_values = asdict(config), asdict(recipe)
    names: list[str] = [name for name in model_values | recipe_values if name not in _DERIVED]
    for setting in (part for given in settings for part in SWITCHES.get(given, [given])):
        name, _, text = setting.partition("=")
        if name not in names:
            raise InputError(f"There is no setting {name}: choose from {', '.join([*SWITCHES, *names])}.")
        (model_values if name in model_values else recipe_values)[name] = text
    changed = validated(ModelConfig, model_values)
    if not changed.transformer:
        if any(setting.partition("=")[0] in _DEPTHS for setting in settings):
            raise InputError(f"{' and '.join(_DEPTHS)} count the blocks of a vision transformer: leave them out.")
        changed = replace(changed, encoder_depth=0, early_depth=0)
    return changed, validated(type(recipe), recipe_values)
