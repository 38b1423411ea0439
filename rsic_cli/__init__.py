"""The `rsic` command. Each subcommand imports its libraries only when it runs."""

import argparse
import io
import sys
from collections.abc import Sequence

from rsic_cli import app, caption, deploy, evaluate, figure, gallery, prefetch, push, train
from rsic_core.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("rsic", description="Caption aerial and satellite pictures, and see why.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (app, caption, figure, train, evaluate, gallery, deploy, push, prefetch):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for file names that the terminal cannot show
    try:
        return options.run(options) or 0
    except BrokenPipeError:
        return 1
    except (InputError, OSError) as error:
        print(f"rsic: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
