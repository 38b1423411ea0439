"""Captions for aerial and satellite pictures, with the reasons for each word."""

from importlib import import_module
from typing import TYPE_CHECKING

from rsic_core.errors import InputError

if TYPE_CHECKING:
    from rsic_core.captioner import Captioner
    from rsic_core.explanation import Explanation

__all__ = ["Captioner", "Explanation", "InputError"]


def __getattr__(name: str) -> type:
    """Import the heavy modules on first use, so that `rsic --help` does not wait for them."""
    if name in __all__:
        return getattr(import_module(f"rsic_core.{name.lower()}"), name)
    raise AttributeError(name)
