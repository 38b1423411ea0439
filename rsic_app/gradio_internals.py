"""All that the app assumes of Gradio beyond its manual. tests/app/test_gradio_internals.py fails if it changes."""

import json
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from rsic_core.files import JSON

# Gradio has no switch for the routes that fetch addresses, or that show other visitors' calls. The pages need none.
CLOSED_ROUTES = re.compile(r"/gradio_api/(file/|proxy=|run-history|process_recording|deep_link|stream/)")
FILE_ROUTE = "/gradio_api/file="
UPLOAD_ROUTE = re.compile(r"/gradio_api/upload/?$")
UPLOAD_FOLDER = re.compile(r"[0-9a-f]{64}")  # each upload lies in one that is named by its keyed hash
_OPEN_FILES = 10_240  # the most that macOS grants


def allow_large_selections() -> None:
    """Gradio uploads 1,000 files a request and holds them all open, where a desktop allows a program 1,024 or 256."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < _OPEN_FILES:  # no limit is -1 on Linux
            resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < _OPEN_FILES else _OPEN_FILES, most))


def named_files(body: bytes) -> list[str]:
    """The files in a request. Gradio would fetch any that is an address, before the app's own function is called."""
    paths = []

    def note(part: JSON) -> None:
        if isinstance(path := part.get("path"), str):
            paths.append(path)

    try:
        json.loads(body, object_hook=note)
    except ValueError:
        return []
    return paths


def refusal_of_input(message: str) -> tuple[int, JSON]:
    """The one answer whose message both of Gradio's clients pass on: that of a failed validator."""
    return 422, {"detail": [{"__type__": "validate", "is_valid": False, "message": message, "parameter_name": "file"}]}


class WithoutStubWriting(SourceFileLoader):
    """An import hook. Gradio spends a third of each import on writing its own type stubs anew, with no switch."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, _: object = None, /) -> ModuleSpec | None:
        if name != "gradio.component_meta" or not (spec := PathFinder.find_spec(name, path)):
            return None
        spec.loader = cls(name, str(spec.origin))
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["create_or_modify_pyi"] = lambda *_: None
