"""The same as `rsic train`."""

import sys

from rsic_cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
