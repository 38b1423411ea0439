"""Upload a checkpoint to the Hugging Face Hub with a model card. `--model OWNER/NAME` then loads it."""

from argparse import ArgumentParser, Namespace

from rsic_cli.options import add_destination


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a checkpoint folder or a bundled name")
    add_destination(parser)


def run(options: Namespace) -> None:
    from rsic_lab.publishing.hub import Destination
    from rsic_lab.publishing.model import push_model

    print(push_model(Destination(options.repository, options.public, options.update, options.dry_run), options.model))
