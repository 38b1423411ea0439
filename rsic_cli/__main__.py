"""The same as `rsic`, for launchers that take a module."""

import sys

from rsic_cli import main

sys.exit(main())
