"""Names that follow from content."""

import hashlib
from pathlib import Path


def file_hash(*paths: Path) -> str:
    """SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def key_of(*parts: object) -> str:
    """A short name that changes when any part does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
