"""The same as `rsic app`."""

import sys

from rsic_cli import main

if __name__ == "__main__":
    sys.exit(main(["app", *sys.argv[1:]]))
