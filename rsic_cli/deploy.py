"""Create a Hugging Face Space that runs the app, or one that shows a gallery."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_destination, add_model, refuse_options
from rsic_core.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_destination(parser)
    add_model(parser)
    parser.add_argument("--accounts", type=Path, metavar="FILE", help="a team's logins, which become a secret")
    parser.add_argument("--bucket", metavar="OWNER/NAME", help="the private bucket that keeps that team's reviews")
    parser.add_argument("--tags", type=Path, metavar="FILE", help="the review page's word tags, one a line")
    parser.add_argument("--gallery", type=Path, metavar="DIR", help="make a static Space of what `rsic gallery` wrote")


def run(options: Namespace) -> None:
    from rsic_lab.publishing.hub import Destination
    from rsic_lab.publishing.space import Team, deploy_app, deploy_gallery

    destination = Destination(options.repository, options.public, options.update, options.dry_run)
    if bool(options.accounts) != bool(options.bucket):
        raise InputError("A team needs both --accounts and --bucket, since a Space's own disk is wiped at restart.")
    if options.gallery:
        idle = {"--model": options.model != "default", "--detector": options.detector != "bundled"}
        refuse_options("a static gallery", idle | {"--accounts": options.accounts, "--tags": options.tags})
        print(deploy_gallery(destination, options.gallery))
    else:
        team = Team.read(options.accounts, options.bucket) if options.accounts else None
        print(deploy_app(destination, options.model, options.detector, options.tags, team))
