"""Download and prepare every bundled model, and any that you name, so that they work with no network."""

from argparse import ArgumentParser, Namespace

from rsic_cli.options import add_model


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--fit", action="store_true", help="also the picture-text model of fits and the review's search"
    )


def run(options: Namespace) -> None:
    from rsic_core.models.checkpoint import bundled_models
    from rsic_core.models.detector import BUNDLED
    from rsic_core.paths import EXAMPLES
    from rsic_lab.blanks import load_captioner

    wanted = [*((name, BUNDLED) for name in bundled_models()), (options.model, options.detector)]
    for model, detector in dict.fromkeys(wanted):
        load_captioner(model, detector).explain(min(EXAMPLES.values()))
        print(f"Ready: model {model}, detector {detector or 'none'}")
    if options.fit:
        from rsic_lab.matching import Matcher

        print(f"Ready: picture-text model {Matcher.load().name}")
