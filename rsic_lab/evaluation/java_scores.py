"""METEOR and SPICE, which need Java. Each runs in a process of its own, so that a failure cannot hang the caller."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from pycocoevalcap.meteor import meteor
from pycocoevalcap.spice import spice

from rsic_core.errors import InputError
from rsic_lab.evaluation.scores import References, treebank

JAVA_NAMES = ("METEOR", "SPICE")
_PACKAGE_PARENT = Path(__file__).parents[2]


@dataclass(frozen=True)
class JavaScores:
    each: dict[str, np.ndarray]  # a set's METEOR is not the mean of its pictures', so theirs are centred on it
    missing: dict[str, str]  # with the reason

    @classmethod
    def of(cls, captions: Sequence[str], references: References, skipped: bool) -> JavaScores:
        if skipped:
            return cls({}, dict.fromkeys(JAVA_NAMES, "It was skipped on request."))
        found, missing = {}, {}
        for name in JAVA_NAMES:
            try:
                total, each = java_score(name, captions, references)
                found[name] = np.array(each) - np.mean(each) + total
            except InputError as error:
                missing[name] = str(error)
        return cls(found, missing)


def java_score(
    name: str, captions: Sequence[str], references: References, timeout: float | None = None
) -> tuple[float, list[float]]:
    """The set's score and each picture's. Raises InputError with the reason if the metric cannot run."""
    if not shutil.which("java"):
        raise InputError("Java is not installed.")
    if name == "SPICE" and not any(Path(spice.__file__).with_name("lib").glob("stanford-corenlp-*-models.jar")):
        raise InputError("CoreNLP is not installed: run `python -m pycocoevalcap.spice.get_stanford_models` once.")
    # METEOR's protocol cannot carry an empty caption, so a word that matches nothing stands in.
    job = [
        [treebank(caption) or "qqqq", [treebank(text) for text in texts]]
        for caption, texts in zip(captions, references, strict=True)
    ]
    timeout = timeout or 120 + len(job)
    pipe = subprocess.PIPE
    with psutil.Popen(
        [sys.executable, "-m", __name__, name], cwd=_PACKAGE_PARENT, stdin=pipe, stdout=pipe, stderr=pipe, text=True
    ) as worker:
        try:
            output, errors = worker.communicate(json.dumps(job), timeout=timeout)
        except subprocess.TimeoutExpired as error:
            for process in (*worker.children(recursive=True), worker):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            raise InputError(f"It did not finish within {timeout:.0f} seconds.") from error
        if worker.returncode:
            raise InputError(f"It failed: {(errors.strip() or 'no message').splitlines()[-1]}")
    total, each = json.loads(output.splitlines()[-1])
    return total, each


def _work(name: str) -> None:
    job = json.load(sys.stdin)
    # In a locale with a decimal comma, METEOR cannot read the numbers that it wrote itself.
    os.environ["_JAVA_OPTIONS"] = os.environ.get("_JAVA_OPTIONS", "") + " -Duser.language=en -Duser.country=US"
    scorer = meteor.Meteor() if name == "METEOR" else spice.Spice()
    try:
        total, each = scorer.compute_score(
            dict(enumerate(texts for _, texts in job)), dict(enumerate([text] for text, _ in job))
        )
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
        os._exit(1)  # after a failure, METEOR's destructor waits for its own lock for ever
    print(json.dumps([float(total), each if name == "METEOR" else [entry["All"]["f"] for entry in each]]))


if __name__ == "__main__":
    _work(sys.argv[1])
