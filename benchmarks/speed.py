"""rsic beside the plain pipeline: the rethinking paper's model in eager fp32 PyTorch, Ultralytics at its
defaults, and a matplotlib sheet of the maps. Both are warm, run on the same pictures, and cache no result.
"""

import argparse
import io
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from rsic_core import Captioner, Explanation
from rsic_core.batch import Job, find_pictures
from rsic_core.imagery import read_picture
from rsic_core.models.ultralytics_setup import YOLO, process_unchanged
from rsic_core.viewer import viewer_data


def sheet(result: Explanation) -> None:
    figure = Figure(figsize=(12, 8))
    for index, word in enumerate(result.words, 1):
        axes = figure.add_subplot(-(-len(result.words) // 5), 5, index, title=word.text)
        axes.imshow(result.picture.pixels)
        axes.imshow(np.asarray(Image.fromarray(word.heatmap).resize(result.picture.size)), alpha=0.6)
        axes.set_axis_off()
    figure.savefig(io.BytesIO(), format="png")


def milliseconds(name: str, work: Callable[..., object], inputs: Sequence[object]) -> float:
    work(inputs[0])
    times = []
    for value in inputs:
        start = time.perf_counter()
        work(value)
        times.append(1000 * (time.perf_counter() - start))
    print(f"| {name} | {median(times):.0f} ms |", flush=True)
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="small pictures")
    parser.add_argument("weights", type=Path, help="a local yolo26n-obb.pt, for the plain pipeline")
    parser.add_argument("--pictures", type=int, default=1000, help="for the folder run")
    options = parser.parse_args()
    files = find_pictures([options.folder])[: options.pictures]
    few = files[:: max(1, len(files) // 20)]

    fast, bare, plain = Captioner.load(), Captioner.load(detector=None), Captioner.load("rethinking-paper", None, "cpu")
    pictures = [read_picture(path) for path in few]
    milliseconds("rsic: reading", read_picture, few)
    milliseconds("rsic: encoder", fast.encoder, pictures)
    assert fast.detector
    milliseconds("rsic: detector", fast.detector, pictures)
    milliseconds("rsic: decoder", fast.explain, [fast.observe(picture) for picture in pictures])
    caption = milliseconds("rsic: caption and maps", bare.explain, few)
    everything = milliseconds(
        "rsic: with boxes and the viewer's data", lambda path: json.dumps(viewer_data(fast.explain(path))), few
    )
    start = time.perf_counter()
    rate = sum(bool(json.dumps(result)) for result in Job(fast).run(files)) / (time.perf_counter() - start)

    plain_caption = milliseconds("plain: caption and maps", plain.explain, few)
    plain_sheet = milliseconds("plain: sheet", sheet, [plain.explain(picture) for picture in pictures[:8]])
    with process_unchanged():
        yolo = YOLO(options.weights)
        plain_boxes = milliseconds("plain: detector", lambda picture: yolo.predict(picture.pixels[..., ::-1]), pictures)
    print(f"caption and maps: {plain_caption / caption:.1f}x")
    print(f"with boxes and viewer: {(plain_caption + plain_boxes + plain_sheet) / everything:.1f}x")
    print(f"folder of {len(files)}: {rate:.1f} pictures a second, {rate * (plain_caption + plain_boxes) / 1000:.1f}x")


if __name__ == "__main__":
    main()
