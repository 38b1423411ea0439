"""Save one picture's explanation as a figure for a paper, an animation, a page or JSON."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_bands, add_effects, add_model, add_wording, refuse_options
from rsic_core.errors import InputError

_DRAWING = ("words", "steps", "boxes", "picture", "columns")
_QUESTION = ("text", "prefix", "hidden_objects", "beam_size", "max_steps", "epsilon", "wording", "effects")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PICTURE")
    parser.add_argument("out", type=Path, metavar="OUT", help="a .pdf, .svg, .png, .gif, .html, .json or .geojson file")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")
    drawing = parser.add_argument_group("what is drawn", argument_default=SUPPRESS)
    drawing.add_argument("--words", nargs="+", type=_word, metavar="WORD", help="by text, or by position from 0")
    drawing.add_argument("--no-steps", action="store_false", dest="steps", help="whole words only")
    drawing.add_argument("--no-boxes", action="store_false", dest="boxes")
    drawing.add_argument("--no-picture", action="store_false", dest="picture", help="leave out the clean copy")
    drawing.add_argument("--columns", type=int, choices=(1, 2), help="3.3 inches wide, or 6.9 (the default)")
    add_model(parser)
    parser.add_argument("--against", metavar="MODEL", help="a second model, which is asked the same")
    add_bands(parser)
    add_wording(parser)
    add_effects(parser)
    sentence = parser.add_mutually_exclusive_group()
    sentence.add_argument("--text", help="explain this sentence")
    sentence.add_argument("--prefix", default="", help="continue these words")
    parser.add_argument(
        "--hidden-objects", nargs="+", type=int, default=(), metavar="N", help="withhold boxes, by position from 0"
    )
    parser.add_argument("--beam-size", type=int, metavar="N")
    parser.add_argument("--max-steps", type=int, metavar="N")
    parser.add_argument("--epsilon", type=float)


def run(options: Namespace) -> None:
    from rsic_lab.blanks import load_captioner

    if options.out.exists() and not options.overwrite:
        raise InputError(f"{options.out} exists: choose another name, or give --overwrite.")
    if options.out.suffix.lower() not in (".html", ".json"):
        refuse_options(options.out.name, {"--effects": options.effects})
    if options.text is not None:
        refuse_options("a sentence that is given whole", {"--beam-size": options.beam_size})
    question, drawing = ({k: v for k, v in vars(options).items() if k in names} for names in (_QUESTION, _DRAWING))
    captioner = load_captioner(options.model, options.detector)
    seen = captioner.observe(options.path, options.bands)
    models = [captioner, load_captioner(options.against, None)] if options.against else [captioner]
    first, *other = results = [model.explain(seen, **question) for model in models]
    first.save(options.out, *other, **drawing)
    for result in results:
        sentence = " ".join(word.marked for word in result.words)
        print(f"{result.model.name}: {sentence}", *(f"({caution})" for caution in result.cautions))


def _word(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
