"""Checks values from outside against a dataclass's annotations."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rsic_core.errors import InputError

_adapter: Any = cache(TypeAdapter)


def validated[T](kind: type[T], values: object, source: str = "") -> T:
    """From a mapping, whose values are converted where nothing is lost, or from JSON text with the very types."""
    try:
        if isinstance(values, str):
            return _adapter(kind).validate_json(values, strict=True, extra="forbid")
        return _adapter(kind).validate_python(values, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        parts = source, ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(": ".join(filter(None, parts)) + ".") from error
