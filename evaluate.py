"""The same as `rsic evaluate`."""

import sys

from rsic_cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
