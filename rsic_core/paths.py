"""Where the bundled files lie, and where things that can be made again are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from rsic_core.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the assets inside the package; a checkout or a Space holds them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"
EXAMPLES = {path.name: path for path in sorted((ASSETS / "examples").glob("*.jpg"))}


def cache_folder(*parts: str) -> Path:
    folder = Path(os.environ.get("RSIC_CACHE") or user_cache_path("rsic")).joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made ({error.strerror}): set RSIC_CACHE to a writable folder.") from error
    return folder
